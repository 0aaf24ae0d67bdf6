import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * Serves Lambda's GetFunctionConfiguration and Invoke until the test ends. `functions` is by deployed name, each with
 * `Environment`, and perhaps `invoke(event)` and, for Invoke, `refuse` (an error's name) or `errorPage` (a body).
 * `account` is its limits. Returns the shell's variable.
 */
export async function serveLambdaApi(functions, account = { UnreservedConcurrentExecutions: 1000 }) {
  const server = createServer(async (request, response) => {
    const send = (status, body, headers = {}) => response.writeHead(status, headers).end(JSON.stringify(body));
    const refuse = (status, name) => send(status, { message: name }, { "x-amzn-errortype": name });
    if (request.url.includes("account-settings")) return send(200, { AccountLimit: account });
    const [, name, call] = /^\/2015-03-31\/functions\/([^/]+)\/(\w+)/.exec(request.url) ?? [];
    const found = functions[name];
    if (!found) return refuse(404, "ResourceNotFoundException");
    if (call === "configuration") {
      return send(200, { Role: `arn:aws:iam::123456789012:role/${name}`, Environment: found.Environment });
    }
    if (found.onInvoke?.() === "reset") return request.socket.destroy();
    if (found.errorPage) return response.writeHead(400).end(found.errorPage);
    if (found.refuse) return refuse(403, found.refuse);
    await found.invoke(JSON.parse(await text(request))).then(
      (report) => send(200, report),
      (error) =>
        send(200, { errorType: error.name, errorMessage: error.message }, { "x-amz-function-error": "Unhandled" }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { AWS_ENDPOINT_URL_LAMBDA: `http://127.0.0.1:${server.address().port}` };
}
