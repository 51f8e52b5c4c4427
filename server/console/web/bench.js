// Times finding one key in Chromium, from Enter to the finished search: node bench.js [RECORDS]
import { startBrock } from "./test/brock.js";
import { field, launch, values } from "./test/browser.js";

const records = Number(process.argv[2] ?? 1_000_000);
const batch = Math.min(records, 10_000);
const cleanups = [];

async function timeSearch(page, key) {
  await field(page, "Key").fill(key);
  const began = performance.now();
  await page.keyboard.press("Enter");
  await page.waitForFunction((wanted) => {
    const text = document.querySelector('[aria-label="Matches"]')?.textContent;
    return text?.includes("Done: found 1 ") && text.includes(wanted);
  }, key);
  return Math.round(performance.now() - began);
}

try {
  const brock = await startBrock({ after: (cleanup) => cleanups.push(cleanup) });
  const browser = await launch();
  cleanups.push(() => browser.close());
  for (const [topic, index_keys] of Object.entries({ scanned: false, indexed: true })) {
    await brock.call("PUT", `topics/${topic}`, { partitions: 6, index_keys });
    for (let first = 0; first < records; first += batch) {
      await brock.produce(topic, batch, (i) => ({ key: `order-${first + i}`, value: { note: "x".repeat(180) } }));
    }
    const page = await browser.newPage();
    await page.goto(`${brock.url}/#/topics/${topic}/records`);
    await values(page).first().waitFor();
    const times = [];
    for (const n of [0, records >> 1, records - 1]) times.push(await timeSearch(page, `order-${n}`));
    console.log(`The first, middle and last key among ${records} records, ${topic}: ${times.join(", ")} ms`);
    await page.close();
  }
} finally {
  for (const cleanup of cleanups.reverse()) await cleanup();
}
