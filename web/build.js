// Bundles src/ into the package, with the licences of the bundled libraries.
import { readFileSync, writeFileSync } from "node:fs";
import { buildSync } from "esbuild";

const target = "../bnclassify/report/script.js";
const { outputFiles, metafile } = buildSync({
  entryPoints: ["src/main.ts"],
  bundle: true,
  minify: true,
  lineLimit: 200,
  target: "es2022",
  metafile: true,
  write: false,
});
const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/(?<=^node_modules\/)[^/]+/) ?? [],
);
const notices = [...new Set(libraries)]
  .sort()
  .map((name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`);
const banner = "Built from web/src by `npm run build`. It contains these libraries.";
const script = `/*! ${banner}\n\n${notices.join("\n")}*/\n${outputFiles[0].text}`;

if (!process.argv.includes("--check")) {
  writeFileSync(target, script);
} else if (readFileSync(target, "utf8") !== script) {
  console.error(`${target} is out of date. Run \`npm run build\` in web/.`);
  process.exit(1);
}
