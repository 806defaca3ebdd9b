// A playground for the length of a file's tests.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { after } from "node:test";
import { folder, program } from "./support.js";

/** Starts it, and returns its address. */
export async function serve() {
  const server = spawn(program, ["serve", "--port", "0", "--no-open", "--time-limit", "1min"], { cwd: folder, stdio: ["ignore", "pipe", "ignore"] });
  after(() => server.kill());
  return String((await once(server.stdout, "data"))[0]).trim();
}
