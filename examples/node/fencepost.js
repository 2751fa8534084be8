import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

/**
 * Starts a cluster on free ports. It ends with `close`, or with this process.
 * @param {string[]} flags
 */
export async function startCluster(...flags) {
  const command = ["serve", "--port=0", "--json", "--until-stdin-closes", ...flags];
  const serve = spawn("fencepost", command, { stdio: ["pipe", "pipe", "inherit"] });
  await once(serve, "spawn");
  const ready = await createInterface(serve.stdout)[Symbol.asyncIterator]().next();
  if (ready.done) throw new Error("fencepost did not start; see its standard error");
  const { bootstrap, control } = JSON.parse(ready.value);

  return {
    /** @type {string[]} */
    brokers: bootstrap.split(","),

    /**
     * Sends a verb such as `fence` or `fault/add`, and gives the answer.
     * @param {string} verb
     * @param {object} fields
     */
    async control(verb, fields = {}) {
      const body = JSON.stringify(fields);
      const response = await fetch(`${control}/api/${verb}`, { method: "POST", body });
      if (!response.ok) throw new Error(`${verb}: ${await response.text()}`);
      return response.json();
    },

    close: () => void serve.stdin.end(),
  };
}
