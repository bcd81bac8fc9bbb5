/** `node:os`, for a machine that is the same everywhere. */

export const EOL = "\n";
export const homedir = () => "/home/creel";
export const tmpdir = () => "/tmp";
export const hostname = () => "creel";
export const platform = () => "linux";
export const type = () => "Linux";
export const arch = () => "wasm32";
export const availableParallelism = () => 1;
export const userInfo = () => ({ username: "creel", homedir: homedir() });
