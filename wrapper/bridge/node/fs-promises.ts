/** `node:fs/promises`. */

import * as fs from "./fs-sync.ts";

function promised<Values extends unknown[], T>(run: (...values: Values) => T) {
  return async (...values: Values) => run(...values);
}

export const constants = { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4 };
export const access = promised(fs.accessSync);
export const appendFile = promised(fs.appendFileSync);
export const chmod = promised(fs.chmodSync);
export const copyFile = promised(fs.copyFileSync);
export const lstat = promised(fs.lstatSync);
export const mkdir = promised(fs.mkdirSync);
export const mkdtemp = promised(fs.mkdtempSync);
export const readFile = promised(fs.readFileSync);
export const readdir = promised(fs.readdirSync);
export const realpath = promised(fs.realpathSync);
export const rename = promised(fs.renameSync);
export const rm = promised(fs.rmSync);
export const rmdir = promised(fs.rmdirSync);
export const stat = promised(fs.statSync);
export const unlink = promised(fs.unlinkSync);
export const writeFile = promised(fs.writeFileSync);
