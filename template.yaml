AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Web and news search for platforms with many tenants

Metadata:
  cfn-lint:
    config:
      ignore_checks: [W2530] # it wants AutoPublishAlias with SnapStart; see Revision below

Parameters:
  Enabled:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: false switches search off for every tenant
  Provider:
    Type: String
    Default: brave
    AllowedPattern: ^(brave|tavily|exa|serper|perplexity|searxng|[\w.]+:[\w.]+)$
    Description: brave, tavily, exa, serper, perplexity, searxng, or module:name for your own
  BraveUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of Brave's API, if not the public one
  TavilyUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of Tavily's API, if not the public one
  ExaUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of Exa's API, if not the public one
  SerperUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of Serper's API, if not the public one
  PerplexityUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of Perplexity's API, if not the public one
  SearxngUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of the SearXNG instance
  AwsUrl:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: The root of AWS's web search, if not the public one in AwsSearchRegion
  AwsSearchRegion:
    Type: String
    Default: ""
    AllowedValues: ["", us-east-1, us-east-2, us-west-2, eu-west-1, ap-northeast-1, ap-southeast-2]
    Description: Lets the functions use AWS's web search in this region, at your cost, as aws:shared
  SecretPrefix:
    Type: String
    Default: ""
    AllowedPattern: ^[A-Za-z0-9_+=.@-]{0,128}$
    Description: The first part of every secret's name. Empty means the stack's name
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+)?$
    Description: The customer-managed key that encrypts new secrets, if any. websearch reencrypt moves the rest
  Timeout:
    Type: Number
    Default: 5
    MinValue: 1
    MaxValue: 25
    Description: The deadline of one search, in seconds
  MaxResponseBytes:
    Type: String
    Default: "1048576"
    AllowedPattern: ^[1-9][0-9]{0,8}$
    Description: The largest reply to accept from the provider
  AllowedNetworks:
    Type: String
    Default: ""
    AllowedPattern: ^[0-9A-Fa-f.:/, ]*$
    ConstraintDescription: must be comma-separated CIDRs, such as 10.0.0.0/16
    Description: Comma-separated CIDRs that the endpoint may resolve to besides public addresses
  DeniedDomains:
    Type: String
    Default: ""
    AllowedPattern: ^[^;?#@%$!|\\]*$
    ConstraintDescription: must be comma-separated domains, such as example.com,example.org
    Description: >-
      Comma-separated domains that are never an endpoint or a result. With AllowedOrigins, they
      must fit in about 2,700 characters, since Lambda holds 4 KB of settings in all
  Suspicious:
    Type: String
    Default: flag
    AllowedValues: [flag, withhold, "off"]
    Description: What to do with a result whose text openly gives orders to a language model
  JwtIssuer:
    Type: String
    Default: ""
    AllowedPattern: ^(https?://[^\s/?#@]+(/[^\s?#]*)?)?$
    ConstraintDescription: must be an http(s) URL with no credentials or query
    Description: With JwtAudience, makes the API take JWTs in place of IAM
  JwtAudience:
    Type: String
    Default: ""
    Description: Comma-separated audiences, of which a token must name one
  McpScopes:
    Type: String
    Default: ""
    AllowedPattern: ^[ !#-\[\]-~]{0,200}$
    ConstraintDescription: must be comma-separated scopes, in at most 200 characters and no quotes
    Description: Comma-separated scopes that an MCP client asks JwtIssuer for when its user signs in
  TenantClaim:
    Type: String
    Default: tenant
    Description: The claim that names the tenant. Users must not be able to write it
  UserClaim:
    Type: String
    Default: ""
    Description: The claim that names the user within the tenant, such as sub. A JWT must then have it
  ApiTokens:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: true adds routes under /token that take the tokens from websearch tenant token
  AllowedOrigins:
    Type: String
    Default: ""
    # The gateway compares these with the Origin header as text, so only a browser's spelling works.
    AllowedPattern: ^(https?://[a-z0-9.-]+(:[0-9]+)?(,https?://[a-z0-9.-]+(:[0-9]+)?)*)?$
    ConstraintDescription: >-
      must be comma-separated origins in lower case, with no path, final slash or space, such as
      https://app.example.com
    Description: Comma-separated origins of the web pages that may call the API
  ApiRateLimit:
    Type: Number
    Default: 100
    MinValue: 1
    Description: Requests per second for all tenants together, on each of /tenants, /token, /token/brave and the rest
  ApiBurstLimit:
    Type: Number
    Default: 200
    MinValue: 1
    Description: The burst for all tenants together, on each of the same three
  TenantLimits:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: >-
      false stops searches from using the table, so that no limit, restriction or disabled tenant
      is enforced and nothing is counted. The table and its contents stay
  ExistingTable:
    Type: String
    Default: ""
    AllowedPattern: ^([A-Za-z0-9_.-]{3,255})?$
    ConstraintDescription: must be a table's name, and not its ARN
    Description: The LimitsTable output of an earlier stack, to take over its tenants and usage
  ExistingRecordsTable:
    Type: String
    Default: ""
    AllowedPattern: ^([A-Za-z0-9_.-]{3,255})?$
    ConstraintDescription: must be a table's name, and not its ARN
    Description: The RecordsTable output of an earlier stack, to take over its history and users' counts
  RatePerMinute:
    Type: String
    Default: "600"
    AllowedPattern: ^[0-9]{1,12}$
    Description: Searches per tenant and minute. 0 is no limit
  MaxInFlight:
    Type: String
    Default: "16"
    AllowedPattern: ^[0-9]{1,12}$
    Description: Searches in flight per tenant. 0 is no limit
  RatePerSecond:
    Type: String
    Default: "0"
    AllowedPattern: ^[0-9]{1,12}$
    Description: The rate to which each tenant's searches are paced. 0 is no pacing
  MonthlyBudget:
    Type: String
    Default: "0"
    AllowedPattern: ^[0-9]{1,12}$
    Description: Billable searches per tenant and calendar month. 0 is no limit
  Prices:
    Type: String
    Default: ""
    AllowedPattern: ^( *[\w.-]+(:read)? *= *\$?([0-9]{1,6}(\.[0-9]{1,6})?|\.[0-9]{1,6}) *(,|$))*$
    ConstraintDescription: must be dollars for 1,000 searches, such as brave=5,tavily=6.5
    Description: >-
      Dollars for 1,000 searches in place of the list prices, such as brave=5,tavily=6.5. The price
      of reading pages is written tavily:read=1.6
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [x86_64, arm64]
    Description: The functions' processor. The layer serves both, and arm64 costs a fifth less
  MemorySize:
    Type: Number
    Default: 512
    MinValue: 128
    Description: The functions' memory in MB, which also sets their share of a CPU
  SnapStart:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: true starts the functions from snapshots, which AWS bills for by the month
  ReservedConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Instances reserved for each function, and the most it may have. 0 reserves none
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Comma-separated subnets, to run the functions in a VPC
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Comma-separated security groups, to go with SubnetIds
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
    Description: How long logs are kept
  AlarmTopicArn:
    Type: String
    Default: ""
    Description: An SNS topic to notify of alarms, and of shared keys' budgets that are running out
  CreateDashboard:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: true adds a CloudWatch dashboard

Rules:
  JwtNeedsBoth:
    RuleCondition: !Or [!Not [!Equals [!Ref JwtIssuer, ""]], !Not [!Equals [!Ref JwtAudience, ""]]]
    Assertions:
      - Assert: !And [!Not [!Equals [!Ref JwtIssuer, ""]], !Not [!Equals [!Ref JwtAudience, ""]]]
        AssertDescription: Give JwtIssuer and JwtAudience together
  VpcNeedsBoth:
    Assertions:
      - Assert: !Or
          - !And [Fn::EachMemberEquals: [!Ref SubnetIds, ""], Fn::EachMemberEquals: [!Ref SecurityGroupIds, ""]]
          - !Not [!Or [Fn::EachMemberEquals: [!Ref SubnetIds, ""], Fn::EachMemberEquals: [!Ref SecurityGroupIds, ""]]]
        AssertDescription: Give SubnetIds and SecurityGroupIds together
  SearxngNeedsItsUrl:
    RuleCondition: !Equals [!Ref Provider, searxng]
    Assertions:
      - Assert: !Not [!Equals [!Ref SearxngUrl, ""]]
        AssertDescription: The provider searxng needs SearxngUrl
  BudgetAndPacingNeedTenantLimits:
    RuleCondition: !Equals [!Ref TenantLimits, "false"]
    Assertions:
      - Assert: !And [!Equals [!Ref MonthlyBudget, "0"], !Equals [!Ref RatePerSecond, "0"]]
        AssertDescription: MonthlyBudget and RatePerSecond need TenantLimits=true. Or set both to 0

Conditions:
  HasPrefix: !Not [!Equals [!Ref SecretPrefix, ""]]
  HasAwsSearch: !Not [!Equals [!Ref AwsSearchRegion, ""]]
  HasJwt: !Not [!Equals [!Ref JwtIssuer, ""]]
  HasIam: !Equals [!Ref JwtIssuer, ""]
  HasLimits: !Equals [!Ref TenantLimits, "true"]
  HasExistingTable: !Not [!Equals [!Ref ExistingTable, ""]]
  HasExistingRecords: !Not [!Equals [!Ref ExistingRecordsTable, ""]]
  HasTokens: !Equals [!Ref ApiTokens, "true"]
  HasOrigins: !Not [!Equals [!Ref AllowedOrigins, ""]]
  HasTokensAndOrigins: !And [!Condition HasTokens, !Condition HasOrigins]
  HasSnapStart: !Equals [!Ref SnapStart, "true"]
  HasTokensAndSnapStart: !And [!Condition HasTokens, !Condition HasSnapStart]
  HasReservation: !Not [!Equals [!Ref ReservedConcurrency, "0"]]
  HasVpc: !Not [!Equals [!Select [0, !Ref SubnetIds], ""]]
  HasTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasDashboard: !Equals [!Ref CreateDashboard, "true"]

Globals:
  Function:
    Runtime: python3.13
    Handler: app.handler
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemorySize
    Timeout: 28 # above any deadline, and below API Gateway's own
    Layers: [!Ref Layer]
    ReservedConcurrentExecutions: !If [HasReservation, !Ref ReservedConcurrency, !Ref AWS::NoValue]
    VpcConfig: !If
      - HasVpc
      - SubnetIds: !Ref SubnetIds
        SecurityGroupIds: !Ref SecurityGroupIds
      - !Ref AWS::NoValue
    SnapStart: !If [HasSnapStart, { ApplyOn: PublishedVersions }, !Ref AWS::NoValue]
    LoggingConfig:
      LogGroup: !Ref LogGroup
      LogFormat: Text # CrashFilter matches Lambda's own lines in this format
    EventInvokeConfig:
      MaximumRetryAttempts: 0 # a repeat is a second billed search
    Environment:
      Variables:
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        WEBSEARCH_ENABLED: !Ref Enabled
        WEBSEARCH_PROVIDER: !Ref Provider
        WEBSEARCH_BRAVE_URL: !Ref BraveUrl
        WEBSEARCH_TAVILY_URL: !Ref TavilyUrl
        WEBSEARCH_EXA_URL: !Ref ExaUrl
        WEBSEARCH_SERPER_URL: !Ref SerperUrl
        WEBSEARCH_PERPLEXITY_URL: !Ref PerplexityUrl
        WEBSEARCH_SEARXNG_URL: !Ref SearxngUrl
        WEBSEARCH_AWS_URL: !Ref AwsUrl
        WEBSEARCH_AWS_SEARCH_REGION: !Ref AwsSearchRegion
        WEBSEARCH_SECRET_PREFIX: !If [HasPrefix, !Ref SecretPrefix, !Ref AWS::StackName]
        WEBSEARCH_TIMEOUT: !Ref Timeout
        WEBSEARCH_MAX_RESPONSE_BYTES: !Ref MaxResponseBytes
        WEBSEARCH_ALLOWED_NETWORKS: !Ref AllowedNetworks
        WEBSEARCH_DENIED_DOMAINS: !Ref DeniedDomains
        WEBSEARCH_TENANT_CLAIM: !Ref TenantClaim
        WEBSEARCH_USER_CLAIM: !Ref UserClaim
        WEBSEARCH_SUSPICIOUS: !Ref Suspicious
        WEBSEARCH_ALLOWED_ORIGINS: !Ref AllowedOrigins
        WEBSEARCH_JWT_ISSUER: !Ref JwtIssuer
        WEBSEARCH_MCP_SCOPES: !Ref McpScopes
        WEBSEARCH_LIMITS_TABLE: !If
          - HasLimits
          - !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]
          - ""
        WEBSEARCH_RECORDS_TABLE: !If [HasExistingRecords, !Ref ExistingRecordsTable, !Ref RecordsTable]
        WEBSEARCH_RATE_PER_MINUTE: !Ref RatePerMinute
        WEBSEARCH_MAX_IN_FLIGHT: !Ref MaxInFlight
        WEBSEARCH_RATE_PER_SECOND: !Ref RatePerSecond
        WEBSEARCH_MONTHLY_BUDGET: !Ref MonthlyBudget
        WEBSEARCH_PRICES: !Ref Prices
        # Nothing reads this. Lambda publishes a version only of a function that has changed.
        REVISION: !If [HasSnapStart, !Ref Revision, !Ref AWS::NoValue]

Resources:
  # The functions

  Layer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile # the only method that keeps bytecode
    Properties:
      LayerName: !Ref AWS::StackName
      ContentUri: layers/websearch
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64, arm64]
      RetentionPolicy: Delete

  SearchFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Search for Lambdas and Step Functions. A caller may name any tenant
      CodeUri: functions/search
      Role: !GetAtt FunctionRole.Arn

  ApiFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Search for API Gateway. Nothing else should be allowed to invoke it
      CodeUri: functions/api
      Role: !GetAtt FunctionRole.Arn

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  # The table holds the bills, so nothing deletes it but the rollback of the deploy that made it. It
  # has no Condition, and is made even when ExistingTable leaves it unused. An update that drops a
  # resource follows the DeletionPolicy of the template before it, and in 0.1.0 that was Delete.
  LimitsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }]
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true

  # The history of changes, and users' counts. It is kept as LimitsTable is, and apart from it, so
  # that restoring LimitsTable from a backup loses no history.
  RecordsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true

  FunctionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      ManagedPolicyArns: !If
        - HasVpc
        - [!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole"]
        - !Ref AWS::NoValue
      Policies:
        - PolicyName: search
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub
                  - arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Prefix}/*
                  - Prefix: !If [HasPrefix, !Ref SecretPrefix, !Ref AWS::StackName]
              # A secret stays on its old KMS key when KmsKeyArn changes, so this names no key. It
              # allows only Secrets Manager to decrypt, and only the secrets that are allowed above.
              - Effect: Allow
                Action: kms:Decrypt
                Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:*:key/*
                Condition:
                  StringEquals:
                    kms:ViaService: !Sub secretsmanager.${AWS::Region}.amazonaws.com
                  StringLike:
                    kms:EncryptionContext:SecretARN: !Sub
                      - arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Prefix}/*
                      - Prefix: !If [HasPrefix, !Ref SecretPrefix, !Ref AWS::StackName]
              # The table's rights do not depend on TenantLimits, because an update changes the
              # role before the functions. A tenant's counters are under its bare name, and every
              # other item has a # in its key. Profiles and plans are only read, and tokens not at all.
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:UpdateItem]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
                  - Table: !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]
                Condition:
                  ForAllValues:StringNotLike:
                    dynamodb:LeadingKeys: ["*#*"]
              - Effect: Allow
                Action: dynamodb:UpdateItem
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
                  - Table: !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["shared#*", "days#*"]
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
                  - Table: !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["restrictions#*", "plan#*", "days#*"]
              # Of the records, the functions reach only users' counts, and never the history.
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:UpdateItem]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
                  - Table: !If [HasExistingRecords, !Ref ExistingRecordsTable, !Ref RecordsTable]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["users#*"]
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals:
                    events:source: websearch
              - !If
                - HasAwsSearch
                - Effect: Allow
                  Action: bedrock-agentcore:InvokeWebSearch
                  Resource: !Sub arn:${AWS::Partition}:bedrock-agentcore:${AwsSearchRegion}:aws:tool/web-search.v1
                - !Ref AWS::NoValue
              # Lambda deletes a function's network interfaces with this role, up to 20 minutes
              # after the function leaves a VPC, so this has to outlast the VPC policy above. The
              # condition keeps it from the function's own code, whose calls always carry that key.
              - Effect: Allow
                Action: [ec2:DescribeNetworkInterfaces, ec2:DeleteNetworkInterface]
                Resource: "*"
                Condition:
                  "Null":
                    lambda:SourceFunctionArn: "true"

  # The HTTP API. Its routes say only who may call. The function has the table of paths.

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      # The function sets these headers too, but cannot on the gateway's own 401, 403 and 429.
      CorsConfiguration: !If
        - HasOrigins
        - AllowOrigins: !Split [",", !Ref AllowedOrigins]
          AllowMethods: [GET, POST]
          AllowHeaders:
            - authorization
            - content-type
            - x-amz-date
            - x-amz-security-token
            - x-amz-content-sha256
            - mcp-protocol-version
            - mcp-method
            - mcp-name
            - x-subscription-token
          ExposeHeaders: [Retry-After, Websearch-Budget-Remaining]
          MaxAge: 600
        - !Ref AWS::NoValue

  ApiAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: HasJwt
    Properties:
      ApiId: !Ref Api
      Name: jwt
      AuthorizerType: JWT
      IdentitySource: [$request.header.Authorization]
      JwtConfiguration:
        Issuer: !Ref JwtIssuer
        Audience: !Split [",", !Ref JwtAudience]

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    DependsOn: ApiPermission # so that an update never points at what it may not invoke yet
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !If [HasSnapStart, !Ref ApiAlias, !GetAtt ApiFunction.Arn]
      PayloadFormatVersion: "2.0"

  # AuthorizerId is empty for IAM, and not left out. CloudFormation would keep the old one, and
  # then fail to delete an authorizer that a route still names.

  TenantRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /tenants/{tenant}/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: !If [HasJwt, JWT, AWS_IAM]
      AuthorizerId: !If [HasJwt, !Ref ApiAuthorizer, ""]

  SearchRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: !If [HasJwt, JWT, AWS_IAM]
      AuthorizerId: !If [HasJwt, !Ref ApiAuthorizer, ""]

  DefaultRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: !If [HasJwt, JWT, AWS_IAM]
      AuthorizerId: !If [HasJwt, !Ref ApiAuthorizer, ""]

  ApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref ApiRateLimit
        ThrottlingBurstLimit: !Ref ApiBurstLimit
      AccessLogSettings:
        DestinationArn: !GetAtt ApiLogGroup.Arn
        # The route and not the path, and no query string: both are the caller's text.
        Format: >-
          {"time":"$context.requestTime","gateway_request_id":"$context.requestId","request_id":"$context.integration.requestId","ip":"$context.identity.sourceIp","method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency"}

  ApiLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetentionDays

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !If [HasSnapStart, !Ref ApiAlias, !Ref ApiFunction]
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # The documents that tell an MCP client where to sign in, which it reads before it has a token.

  SignInRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasJwt
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /.well-known/oauth-protected-resource/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: NONE

  # A browser's preflight carries no credentials. Each ANY route would catch its own and refuse it,
  # so each has a twin here.

  TenantPreflight:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasOrigins
    Properties:
      ApiId: !Ref Api
      RouteKey: OPTIONS /tenants/{tenant}/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: NONE

  TokenSearchPreflight:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasTokensAndOrigins
    Properties:
      ApiId: !Ref Api
      RouteKey: OPTIONS /token/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: NONE

  BraveTokenPreflight:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasTokensAndOrigins
    Properties:
      ApiId: !Ref Api
      RouteKey: OPTIONS /token/brave/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: NONE

  DefaultPreflight:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasOrigins
    Properties:
      ApiId: !Ref Api
      RouteKey: OPTIONS /{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: NONE

  # Tenants' tokens

  AuthorizerFunction:
    Type: AWS::Serverless::Function
    Condition: HasTokens
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Tells API Gateway which tenant a token belongs to
      CodeUri: functions/authorizer
      Role: !GetAtt AuthorizerRole.Arn
      VpcConfig: !Ref AWS::NoValue # it calls only DynamoDB, so its role needs no VPC permissions
      Environment:
        Variables:
          WEBSEARCH_LIMITS_TABLE: !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]

  AuthorizerRole:
    Type: AWS::IAM::Role
    Condition: HasTokens
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: tokens
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt LogGroup.Arn
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Table}
                  - Table: !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["tokens#*"]

  TokenAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: HasTokens
    DependsOn: AuthorizerPermission
    Properties:
      ApiId: !Ref Api
      Name: token
      AuthorizerType: REQUEST
      AuthorizerUri: !Sub
        - arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Function}/invocations
        - Function: !If [HasTokensAndSnapStart, !Ref AuthorizerAlias, !GetAtt AuthorizerFunction.Arn]
      AuthorizerPayloadFormatVersion: "2.0"
      EnableSimpleResponses: true
      IdentitySource: [$request.header.Authorization]
      AuthorizerResultTtlInSeconds: 30 # the longest that a revoked or expired token goes on working

  AuthorizerPermission:
    Type: AWS::Lambda::Permission
    Condition: HasTokens
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !If [HasTokensAndSnapStart, !Ref AuthorizerAlias, !Ref AuthorizerFunction]
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/authorizers/*

  TokenSearchRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasTokens
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /token/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: CUSTOM
      AuthorizerId: !Ref TokenAuthorizer

  # An authorizer needs every header that it lists, so the one that Brave's clients use has its own.

  BraveTokenAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: HasTokens
    DependsOn: AuthorizerPermission
    Properties:
      ApiId: !Ref Api
      Name: brave-token
      AuthorizerType: REQUEST
      AuthorizerUri: !Sub
        - arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${Function}/invocations
        - Function: !If [HasTokensAndSnapStart, !Ref AuthorizerAlias, !GetAtt AuthorizerFunction.Arn]
      AuthorizerPayloadFormatVersion: "2.0"
      EnableSimpleResponses: true
      IdentitySource: [$request.header.X-Subscription-Token]
      AuthorizerResultTtlInSeconds: 30

  BraveTokenRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasTokens
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /token/brave/{proxy+}
      Target: !Sub integrations/${ApiIntegration}
      AuthorizationType: CUSTOM
      AuthorizerId: !Ref BraveTokenAuthorizer

  # SnapStart works only on published versions, so callers use an alias named live. A version is
  # frozen, and a new one must be published whenever anything changes. SAM's AutoPublishAlias cannot
  # be made optional, and misses changes to parameters, Enabled=false among them. So each version
  # names Revision, which is replaced when the handlers, the layer or a parameter changes.

  # Nothing is launched from this. It is a free resource whose number rises when its text changes.
  ParameterRecord:
    Type: AWS::EC2::LaunchTemplate
    Condition: HasSnapStart
    Properties:
      LaunchTemplateData:
        UserData:
          Fn::Base64: !Sub
            - >-
              ${Enabled} ${Provider} ${BraveUrl} ${TavilyUrl} ${ExaUrl} ${SerperUrl}
              ${PerplexityUrl} ${SearxngUrl} ${AwsUrl} ${AwsSearchRegion} ${SecretPrefix} ${KmsKeyArn}
              ${Timeout} ${MaxResponseBytes} ${AllowedNetworks} ${DeniedDomains} ${Suspicious}
              ${JwtIssuer} ${JwtAudience} ${TenantClaim} ${ApiTokens} ${AllowedOrigins}
              ${ApiRateLimit} ${ApiBurstLimit} ${TenantLimits} ${ExistingTable} ${RatePerMinute}
              ${MaxInFlight} ${RatePerSecond} ${MonthlyBudget} ${Architecture} ${MemorySize}
              ${SnapStart} ${ReservedConcurrency} ${LogRetentionDays} ${AlarmTopicArn}
              ${CreateDashboard} ${Prices} ${McpScopes} ${UserClaim} ${ExistingRecordsTable}
              ${Subnets} ${SecurityGroups}
            - Subnets: !Join [",", !Ref SubnetIds]
              SecurityGroups: !Join [",", !Ref SecurityGroupIds]

  # No function loads this layer. It gets a new ARN when its files or its description change.
  Revision:
    Type: AWS::Serverless::LayerVersion
    Condition: HasSnapStart
    Properties:
      LayerName: !Sub ${AWS::StackName}-revision
      ContentUri: functions
      Description: !Sub ${Layer} with parameters ${ParameterRecord.LatestVersionNumber}
      RetentionPolicy: Delete

  SearchVersion:
    Type: AWS::Lambda::Version
    Condition: HasSnapStart
    Properties:
      FunctionName: !Ref SearchFunction
      Description: !Ref Revision

  SearchAlias:
    Type: AWS::Lambda::Alias
    Condition: HasSnapStart
    Properties:
      Name: live
      FunctionName: !Ref SearchFunction
      FunctionVersion: !GetAtt SearchVersion.Version

  SearchAliasRetries:
    Type: AWS::Lambda::EventInvokeConfig
    Condition: HasSnapStart
    DependsOn: SearchAlias
    Properties:
      FunctionName: !Ref SearchFunction
      Qualifier: live
      MaximumRetryAttempts: 0 # an alias does not inherit the function's setting

  ApiVersion:
    Type: AWS::Lambda::Version
    Condition: HasSnapStart
    Properties:
      FunctionName: !Ref ApiFunction
      Description: !Ref Revision

  ApiAlias:
    Type: AWS::Lambda::Alias
    Condition: HasSnapStart
    Properties:
      Name: live
      FunctionName: !Ref ApiFunction
      FunctionVersion: !GetAtt ApiVersion.Version

  AuthorizerVersion:
    Type: AWS::Lambda::Version
    Condition: HasTokensAndSnapStart
    Properties:
      FunctionName: !Ref AuthorizerFunction
      Description: !Ref Revision

  AuthorizerAlias:
    Type: AWS::Lambda::Alias
    Condition: HasTokensAndSnapStart
    Properties:
      Name: live
      FunctionName: !Ref AuthorizerFunction
      FunctionVersion: !GetAtt AuthorizerVersion.Version

  # The state machine. Express, because a Standard workflow's history keeps queries and results.

  StateMachine:
    Type: AWS::Serverless::StateMachine
    Properties:
      Type: EXPRESS
      DefinitionUri: functions/search_many.asl.json
      DefinitionSubstitutions:
        SearchFunction: !If [HasSnapStart, !Ref SearchAlias, !GetAtt SearchFunction.Arn]
        Provider: !Ref Provider
        Partition: !Ref AWS::Partition
      Role: !GetAtt StateMachineRole.Arn
      Logging:
        Level: ERROR
        IncludeExecutionData: false
        Destinations:
          - CloudWatchLogsLogGroup:
              LogGroupArn: !GetAtt StateMachineLogGroup.Arn

  StateMachineLogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}/states
      RetentionInDays: !Ref LogRetentionDays

  StateMachineRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: states.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: search
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                # Both, so that no run is refused while an update turns SnapStart on or off.
                Resource: [!GetAtt SearchFunction.Arn, !Sub "${SearchFunction.Arn}:live"]
              - Effect: Allow # log delivery has no resource-level permissions
                Action:
                  - logs:CreateLogDelivery
                  - logs:GetLogDelivery
                  - logs:UpdateLogDelivery
                  - logs:DeleteLogDelivery
                  - logs:ListLogDeliveries
                  - logs:PutResourcePolicy
                  - logs:DescribeResourcePolicies
                  - logs:DescribeLogGroups
                Resource: "*"

  # Alarms. Lambda's own Errors metric also counts raise_errors, so none of them uses it.

  ServiceFaultAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ours. The key store, the limits table, a setting or the code is failing
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: websearch
      MetricName: StackFault
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  SharedKeyAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ours. A shared key is missing, is refused, or has spent its budget or its credit
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: websearch
      MetricName: SharedKeyFault
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  CrashFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref LogGroup
      # Lambda's own words for a start that failed, and for a process that died or timed out.
      FilterPattern: '?"Status: error" ?"Status: timeout" ?"Task timed out"'
      MetricTransformations:
        - { MetricNamespace: websearch, MetricName: !Sub "Crashes.${AWS::StackName}", MetricValue: "1" }

  CrashAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ours. A function ended without an answer, as after a bad setting
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: websearch
      MetricName: !Sub Crashes.${AWS::StackName}
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  SearchThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ours. Lambda has no instance left for the search function
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref SearchFunction }]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ApiThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Ours. Lambda has no instance left for the API function
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref ApiFunction }]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  AuthorizerThrottleAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasTokens
    Properties:
      AlarmDescription: Ours. Lambda has no instance left for the authorizer
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{ Name: FunctionName, Value: !Ref AuthorizerFunction }]
      Statistic: Sum
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching

  ProviderFaultAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The provider's. It fails on a tenth of all searches, even if the next one answers them
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: websearch
      MetricName: Fault.provider
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Average
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 0.1
      Period: 300
      EvaluationPeriods: 2
      TreatMissingData: notBreaching

  TenantFaultAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Tenants'. Half of all searches are refused for a key, a limit or a bad request
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      Namespace: websearch
      MetricName: Fault.tenant
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Average
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 0.5
      Period: 300
      EvaluationPeriods: 3
      TreatMissingData: notBreaching

  # The topic's own policy must let both events.amazonaws.com and cloudwatch.amazonaws.com publish.
  BudgetRule:
    Type: AWS::Events::Rule
    Condition: HasTopic
    Properties:
      Description: Tells the alarms' topic when a shared key's budget reaches 80% and 100%
      EventPattern:
        source: [websearch]
        detail-type: [Budget threshold reached]
        detail: { stack: [!Ref AWS::StackName], shared_key: [{ exists: true }] }
      Targets: [{ Id: topic, Arn: !Ref AlarmTopicArn }]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Searches by outcome", "region": "${AWS::Region}", "stacked": true,
            "metrics": [[{"id": "outcomes", "expression":
              "SEARCH('{websearch,service} service=\"${AWS::StackName}\" Outcome', 'Sum', 300)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Failures by whose they are", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [
              ["websearch", "Fault.service", "service", "${AWS::StackName}"],
              ["websearch", "Fault.provider", "service", "${AWS::StackName}"],
              ["websearch", "Fault.tenant", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Latency, 95th percentile", "region": "${AWS::Region}", "stat": "p95",
            "metrics": [
              ["websearch", "Latency", "service", "${AWS::StackName}"],
              ["websearch", "ProviderLatency", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Results marked suspicious", "region": "${AWS::Region}", "stat": "Sum",
            "metrics": [["websearch", "Suspicious", "service", "${AWS::StackName}"]]}}
        ]}

Outputs:
  SearchFunction:
    Description: The function for Client and Step Functions
    Value: !If [HasSnapStart, !Sub "${SearchFunction}:live", !Ref SearchFunction]
  SearchFunctionArn:
    Description: The resource for a trusted caller's lambda:InvokeFunction
    Value: !If [HasSnapStart, !Ref SearchAlias, !GetAtt SearchFunction.Arn]
  ApiFunctionArn:
    Description: The function to put behind an existing REST API
    Value: !If [HasSnapStart, !Ref ApiAlias, !GetAtt ApiFunction.Arn]
  ApiUrl:
    Description: The root of the HTTP API
    Value: !GetAtt Api.ApiEndpoint
  ApiId:
    Description: The HTTP API's id, for a custom domain's mapping
    Value: !Ref Api
  TokenApiUrl:
    Condition: HasTokens
    Description: The root of the routes that take a tenant's token
    Value: !Sub ${Api.ApiEndpoint}/token
  CallerPolicy:
    Condition: HasIam
    Description: The IAM policy for one tenant's callers. websearch tenant policy fills in the name
    Value: !Sub
      - >-
        {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "execute-api:Invoke",
        "Resource": ["${Stage}/GET/tenants/{tenant}/search", "${Stage}/POST/tenants/{tenant}/search",
        "${Stage}/GET/tenants/{tenant}/usage",
        "${Stage}/GET/tenants/{tenant}/read", "${Stage}/POST/tenants/{tenant}/read",
        "${Stage}/GET/tenants/{tenant}/capabilities",
        "${Stage}/GET/tenants/{tenant}/mcp", "${Stage}/POST/tenants/{tenant}/mcp"]}]}
      - Stage: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/$default
  StateMachineArn:
    Description: The state machine that runs a list of queries
    Value: !Ref StateMachine
  SecretPrefix:
    Description: The first part of every secret's name
    Value: !If [HasPrefix, !Ref SecretPrefix, !Ref AWS::StackName]
  LimitsTable:
    Description: The table of limits, usage, restrictions and tokens. It outlives the stack
    Value: !If [HasExistingTable, !Ref ExistingTable, !Ref LimitsTable]
  RecordsTable:
    Description: The table of the history of changes, and of users' counts. It outlives the stack
    Value: !If [HasExistingRecords, !Ref ExistingRecordsTable, !Ref RecordsTable]
  LogGroup:
    Description: The log of all the functions
    Value: !Ref LogGroup
  Version:
    Description: The release of websearch that is deployed
    Value: 0.4.0
