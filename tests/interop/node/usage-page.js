// Opens a usage page in Chromium, uses it as a reader would, and prints what it saw as JSON.
// The arguments are Chromium's path and the page's. Pictures and a PDF are saved beside the page.

import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, file] = process.argv.slice(2);
const url = pathToFileURL(file).href;
const seen = { requests: [], errors: [] };

async function open(browser, options) {
  const page = await browser.newPage({ viewport: { width: 1040, height: 800 }, ...options });
  page.on("request", (request) => request.url() === url || seen.requests.push(request.url()));
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (message) => seen.errors.push(message.text()));
  await page.goto(url);
  return page;
}

const names = (page) =>
  page.$$eval("#tenants tbody th", (cells) =>
    cells.filter((cell) => cell.checkVisibility()).map((cell) => cell.firstChild.textContent),
  );

// No name resolves, so that the browser cannot call its maker.
const args = ["--host-resolver-rules=MAP * ~NOTFOUND"];
const browser = await chromium.launch({ executablePath, args });
try {
  const page = await open(browser);
  seen.first = await names(page);
  seen.text = await page.innerText("main");
  await page.screenshot({ path: `${file}.desktop.png`, fullPage: true });
  await page.pdf({ path: `${file}.pdf`, format: "A4" });
  seen.printed = await names(page);

  const sorter = (name) => page.locator("#tenants thead button", { hasText: name });
  await sorter("Cost").click();
  seen.byCost = await names(page);
  await sorter("Cost").press("Enter");
  seen.byCostAscending = await names(page);
  await sorter("Tenant").click();
  seen.byName = await names(page);
  await page.fill("#find", " FREE ");
  seen.found = await names(page);
  if (await page.isVisible("#all")) await page.click("#all");
  seen.allFound = await names(page);
  seen.count = await page.innerText("#count");

  const phone = await open(browser, { viewport: { width: 360, height: 740 }, isMobile: true });
  await phone.screenshot({ path: `${file}.phone.png`, fullPage: true });
  await phone.click("summary");
  seen.phoneWidth = await phone.evaluate(() => document.documentElement.scrollWidth);
  console.log(JSON.stringify(seen));
} finally {
  await browser.close();
}
