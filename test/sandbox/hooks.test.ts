import { describe, expect, it } from "vitest";
import { ConnectionLost, RawReply, ServiceError } from "../../infra/sandbox/errors.js";
import { NOON, outcome, served } from "./clients.js";

const Bucket = "lake";
const object = { Bucket, Key: "k", Body: "x" };

/** Both ways in must look the same to a caller, since the simulation swaps one for the other. */
describe.each(["the SDK", "send"])("through %s", (way) => {
  async function open() {
    const { sandbox, s3, glue } = await served();
    async function request(operation, input) {
      if (way === "send") return (await sandbox.send(operation, input)).output;
      const method = operation[0].toLowerCase() + operation.slice(1);
      return (method in s3 ? s3 : glue)[method](input);
    }
    return { sandbox, request };
  }

  it("fails only the chosen requests, as often as asked", async () => {
    const { sandbox, request } = await open();
    sandbox.fail("PutObject", new ServiceError("SlowDown", 503), { times: 2, when: ({ Key }) => Key === "k" });
    const outcomes = [];
    for (const Key of ["k", "other", "k", "k"]) outcomes.push(await outcome(request("PutObject", { ...object, Key })));
    expect(outcomes).toEqual(["503 SlowDown", "ok", "503 SlowDown", "ok"]);
  });

  it("fails a Glue call with the name given", async () => {
    const { sandbox, request } = await open();
    sandbox.fail("GetDatabases", new ServiceError("OperationTimeoutException", 400));
    expect(await outcome(request("GetDatabases", {}))).toBe("400 OperationTimeoutException");
  });

  it("loses the reply to a write that happened", async () => {
    const { sandbox, request } = await open();
    sandbox.fail("PutObject", new ConnectionLost(), { after: true });
    expect(await outcome(request("PutObject", object))).toBe("ECONNRESET");
    expect(sandbox.s3.text(Bucket, "k")).toBe("x");
  });

  it("lets an empty 200 pass for a listing", async () => {
    const { sandbox, request } = await open();
    sandbox.fail("ListObjectsV2", new RawReply(200, ""));
    expect((await request("ListObjectsV2", { Bucket })).IsTruncated).toBeUndefined();
  });

  it.each([
    ["a cut-off document", "200 Error", 200, "<DeleteResult><Deleted><Key>k</K"],
    ["an error inside a 200", "503 InternalError", 200, "<Error><Code>InternalError</Code></Error>"],
    ["an error document", "403 AccessDenied", 403, "<Error><Code>AccessDenied</Code></Error>"],
    ["an empty error", "502 Unknown", 502, ""],
  ])("rejects %s as %s", async (_title, expected, status, body) => {
    const { sandbox, request } = await open();
    sandbox.fail("DeleteObjects", new RawReply(status, body));
    expect(await outcome(request("DeleteObjects", { Bucket, Delete: { Objects: [{ Key: "k" }] } }))).toBe(expected);
  });

  it("alters a carriage return in a listed key unless keys are encoded", async () => {
    const { sandbox, request } = await open();
    sandbox.s3.put(Bucket, "a\rb c");
    const listed = async (EncodingType) => (await request("ListObjectsV2", { Bucket, EncodingType })).Contents[0].Key;
    expect(await listed(undefined)).toEqual("a\nb c");
    expect(await listed("url")).toEqual("a%0Db+c");
  });

  it("lets a hook change the input and the output until it is removed", async () => {
    const { sandbox, request } = await open();
    for (const key of ["a", "b"]) sandbox.s3.put(Bucket, key);
    const remove = sandbox.intercept(async ({ input }, next) => ({
      ...(await next({ ...input, Prefix: "b" })),
      IsTruncated: true,
    }));
    expect(await request("ListObjectsV2", { Bucket })).toMatchObject({ Contents: [{ Key: "b" }], IsTruncated: true });
    remove();
    expect(await request("ListObjectsV2", { Bucket })).toMatchObject({ KeyCount: 2, IsTruncated: false });
  });

  it("counts requests even with the log off, but never direct calls", async () => {
    const { sandbox, request } = await open();
    await request("ListObjectsV2", { Bucket, MaxKeys: 1 });
    sandbox.keepRequests = false;
    await request("ListObjectsV2", { Bucket });
    sandbox.call("PutObject", object);
    expect(sandbox.counts).toEqual({ ListObjectsV2: 2 });
    expect(sandbox.requests).toMatchObject([{ operation: "ListObjectsV2", input: { Bucket, MaxKeys: 1 } }]);
    sandbox.resetRequests();
    expect(sandbox.counts).toEqual({});
    expect(sandbox.requests).toEqual([]);
  });

  it("refuses a parameter that it does not implement, by name", async () => {
    const { request } = await open();
    for (const [operation, input, name] of [
      ["PutObject", { ...object, Tagging: "a=b" }, "Tagging"],
      ["DeleteObject", { Bucket, Key: "k", RequestPayer: "requester" }, "RequestPayer"],
      ["DeleteObject", { Bucket, Key: "" }, "DeleteBucket"],
      ["GetTables", { DatabaseName: "d", Expression: "a*" }, "Expression"],
      ["GetCrawlers", {}, "GetCrawlers"],
    ]) {
      await expect(request(operation, input)).rejects.toMatchObject({
        name: "NotImplemented",
        message: expect.stringContaining(name),
        $metadata: { httpStatusCode: 501 },
      });
    }
  });
});

describe("send", () => {
  it("dates a reply in whole seconds", async () => {
    const { sandbox } = await served();
    sandbox.advance(1999);
    expect((await sandbox.send("GetDatabases", {})).date).toBe(NOON + 1000);
  });

  it("leaves out a body that is over maxBytes", async () => {
    const { sandbox } = await served();
    sandbox.s3.put(Bucket, "k", "abc");
    const get = async (maxBytes) => (await sandbox.send("GetObject", { Bucket, Key: "k" }, { maxBytes })).output;
    expect((await get(3)).Body).toHaveLength(3);
    expect(await get(2)).not.toHaveProperty("Body");
  });

  it("sends nothing once aborted", async () => {
    const { sandbox } = await served();
    const reply = sandbox.send("PutObject", object, { signal: AbortSignal.abort() });
    await expect(reply).rejects.toMatchObject({ name: "AbortError" });
    expect(sandbox.counts).toEqual({});
  });

  it("gives up on a request that hangs when it is aborted", async () => {
    const { sandbox } = await served();
    sandbox.intercept(() => new Promise(() => {}));
    const controller = new AbortController();
    const reply = sandbox.send("PutObject", object, { signal: controller.signal });
    controller.abort();
    await expect(reply).rejects.toMatchObject({ name: "AbortError" });
  });
});
