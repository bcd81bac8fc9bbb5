// How jco bundles the sources into the one script that the component runs.

import { SourceMap } from "node:module";
import { dirname, relative, resolve } from "node:path";

/** Appends where each line came from, so that an exception can name your file and line. */
const sourceLines = {
  name: "source-lines",
  generateBundle(_options, bundle) {
    for (const [name, file] of Object.entries(bundle)) {
      if (name.endsWith(".map")) {
        delete bundle[name];
        continue;
      }
      const map = new SourceMap(JSON.parse(file.map.toString()));
      const origins = file.code.split("\n").map((line, index) => {
        const { originalSource, originalLine } = map.findEntry(index, line.length);
        return originalSource && `${originalSource}:${originalLine + 1}`;
      });
      file.code += `\nglobalThis.sourceLines = ${JSON.stringify(origins)};\n`;
    }
  },
};

export default {
  external: [/^creel:/],
  output: {
    sourcemap: "hidden",
    sourcemapPathTransform: (source, map) => relative(".", resolve(dirname(map), source)),
  },
  plugins: [sourceLines],
};
