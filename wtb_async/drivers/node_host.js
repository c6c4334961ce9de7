// Loads one converter, and then answers its parent's lines of JSON, one page at a time.
// It is run with --eval, so that packages are found from the working folder.

import { AsyncLocalStorage } from "node:async_hooks";
import dgram from "node:dgram";
import Module, { createRequire } from "node:module";
import net from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";

const builtIn = {
  async readability(options) {
    const { Readability } = await import("@mozilla/readability");
    const { JSDOM } = await import("jsdom");
    const { default: Turndown } = await import("turndown");
    return (html, url) => {
      const article = new Readability(new JSDOM(html, { url }).window.document, options).parse();
      const content = article?.content ?? "";
      return options.markdown === false ? content : new Turndown(options).turndown(content);
    };
  },

  async defuddle(options) {
    const { Defuddle } = await import("defuddle/node");
    const { parseHTML } = await import("linkedom");
    // With `useAsync`, it would ask other services for some pages' content.
    const chosen = { markdown: true, ...options, useAsync: false };
    return async (html, url) => (await Defuddle(parseHTML(html).document, url, chosen)).content;
  },
};

const { exit } = process;
const parent = new net.Socket({ fd: Number(process.argv[1]) }).on("close", () => exit());

net.Socket.prototype.connect = dgram.Socket.prototype.bind = () => {
  throw new Error("a converter may not use the network");
};
// One page's leftovers must not end the process in the middle of another. So what a timer or a
// callback does is put down to the call that set it, and counts only until that has its answer.
const calls = new AsyncLocalStorage();
process.on("unhandledRejection", () => {});
process.on("uncaughtException", (error) => calls.getStore()?.reject(error));
process.exit = (status) => {
  if (calls.getStore()?.answered) throw new Error("its page is done");
  exit(status);
};

// Which files have been loaded: `require` keeps a list, and imports pass through this hook.
const { port1: imported, port2: port } = new MessageChannel();
const hook = `let port;
export const initialize = (data) => { port = data; };
export const load = (url, context, next) => (port.postMessage(url), next(url, context));`;
const required = createRequire(`${process.cwd()}/`).cache;
const reported = new Set();

function newlyLoaded() {
  const paths = Object.keys(required);
  for (let each; (each = receiveMessageOnPort(imported)); ) {
    if (each.message.startsWith("file:")) paths.push(fileURLToPath(each.message));
  }
  return paths.filter((path) => !reported.has(path) && reported.add(path));
}

let convert;

async function load({ module, options }) {
  if (!Module.register) throw new Error("Node 20.6 or later is needed");
  if (Object.hasOwn(builtIn, module)) {
    convert = await builtIn[module](options);
    return "";
  }
  Module.register(`data:text/javascript,${hook}`, { data: port, transferList: [port] });
  const exported = await import(module);
  convert = exported.default?.default ?? exported.default; // compilers nest it so
  if (typeof convert !== "function") throw new Error("its default export is not a function");
  return String(exported.version ?? "");
}

async function answer(call) {
  const state = {};
  const work = async () => (call.module ? load(call) : convert(call.html, call.url));
  try {
    const text = await new Promise((resolve, reject) => {
      calls.run(Object.assign(state, { reject }), work).then(resolve, reject);
    });
    if (text instanceof Uint8Array) return { text: Buffer.from(text).toString() };
    if (typeof text === "string") return { text };
    return { error: `it returned ${text === null ? "null" : typeof text}, not text` };
  } catch (error) {
    const place = /([^/\s(]+):(\d+):\d+\)?$/m.exec(error?.stack?.match(/^ +at .*file:.*$/m) ?? "");
    const isOwn = place && !place[1].startsWith("[eval");
    return { error: `${error}${isOwn ? ` (${place[1]}, line ${place[2]})` : ""}` };
  } finally {
    state.answered = true;
  }
}

for await (const line of createInterface({ input: parent, crlfDelay: Infinity })) {
  const call = JSON.parse(line);
  const reply = { ...(await answer(call)), tag: call.tag, loaded: newlyLoaded() };
  parent.write(`${JSON.stringify(reply)}\n`);
}
