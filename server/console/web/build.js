// Bundles src/ into ../static, which is committed so that building Brock needs no Node.
// With --check it writes nothing, and fails if what is there is not what src/ gives.
import { readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const licence = await readFile(new URL("node_modules/preact/LICENSE", import.meta.url), "utf8");
const generated = "Generated from server/console/web by `npm run build`. DO NOT EDIT.";

const { outputFiles } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: [
    { in: "src/main.tsx", out: "app" },
    { in: "src/styles/index.css", out: "app" },
  ],
  outdir: "../static",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  banner: { js: `/* ${generated}\n\nIncludes Preact:\n\n${licence}*/`, css: `/* ${generated} */` },
  write: false,
});

for (const file of outputFiles) {
  if (!process.argv.includes("--check")) {
    await writeFile(file.path, file.contents);
  } else if ((await readFile(file.path, "utf8")) !== file.text) {
    console.error(`${file.path} is stale: run "npm run build" in server/console/web and commit the result.`);
    process.exitCode = 1;
  }
}
