import { randomUUID } from "node:crypto";
import { Warm } from "../../functions/runner/run.js";
import { Timeline } from "../simulation/world/timeline.js";
import { NOW, openLake } from "./lake.js";
import { seededRandom } from "./random.js";

/**
 * A lake in virtual time, where each request takes `latencyMs` and nothing else takes any. So rates, back-off and
 * deadlines are real to the code, and a test of them is quick and always comes out the same.
 */
export async function openVirtualLake(settings = {}, { latencyMs = 20 } = {}) {
  const lake = await openLake(settings);
  const { sandbox } = lake;
  const timeline = new Timeline(0);
  const clock = {
    monotonic: () => timeline.now,
    after: (ms, action) => timeline.after(ms, action),
    random: seededRandom(1),
    uuid: () => randomUUID(),
  };
  sandbox.now = () => NOW + timeline.now;
  const sleep = (ms) => new Promise((resolve) => timeline.after(ms, () => resolve(undefined)));
  sandbox.intercept(async (_, next) => {
    await sleep(latencyMs);
    return next();
  });
  for (const name of ["discover", "register", "expire", "restore", "clean"]) {
    const invoke = lake[name];
    lake[name] = (event, options) => invoke(event, { sendAs: () => sandbox.send, clock, log() {}, ...options });
  }

  /** Lets time pass until `story` has ended. */
  async function play(story) {
    let hasEnded = false;
    const result = story().finally(() => {
      hasEnded = true;
    });
    await Promise.allSettled([result, timeline.run(() => hasEnded)]);
    return result;
  }

  /** Plays Lambda's part, with so many warm instances, until the queue is empty. Returns their reports. */
  async function drain(invoke, { workers = 1, until = () => false, ...options } = {}) {
    const [{ sqs }, url, reports] = [sandbox, lake.settings.QUEUE_URL, []];
    const work = async (warm) => {
      while (sqs.depth(url) > 0 && !until()) {
        const Records = sqs.receive(url, 1);
        if (Records.length === 0) await sleep(1000);
        else {
          reports.push(await invoke({ Records }, { warm, remainingMs: 300_000, ...options }));
          sqs.acknowledge(url, Records[0].messageId);
        }
      }
    };
    await Promise.all(Array.from({ length: workers }, () => work(new Warm())));
    return reports;
  }

  /** Invokes until a report is complete, and returns them all. */
  async function repeat(invoke, most = 60) {
    const reports = [];
    while (!reports.at(-1)?.complete) {
      if (reports.length === most) throw new Error(`Not complete after ${most}: ${JSON.stringify(reports.at(-1))}`);
      reports.push(await invoke().catch((error) => error.report ?? Promise.reject(error)));
    }
    return reports;
  }

  const useQueue = () => Object.assign(lake.settings, { QUEUE_URL: sandbox.sqs.createQueue("work") });
  return Object.assign(lake, { clock, sleep, play, drain, repeat, useQueue });
}
