import { httpPeer, node, stdioPeer } from "../mcp/peers.ts";
import { contractSuite, type Feature } from "./suite.ts";

// No lateSuccess: a server on the SDK keeps quiet about a canceled call. test/mcp has servers that do not.
const common: Feature[] = ["link", "progress", "question", "meta"];

contractSuite({
  name: "MCP 2026 on stdio",
  features: [...common, "durableQuestion"],
  start: async () => stdioPeer((counts) => node("sdk-server.mjs", "modern", counts)),
});
contractSuite({
  name: "MCP 2025 on stdio",
  features: common,
  start: async () => stdioPeer((counts) => node("sdk-server.mjs", "legacy", counts)),
});
contractSuite({
  name: "MCP 2026 on Streamable HTTP",
  features: [...common, "auth", "durableQuestion", "task"],
  start: () => httpPeer("modern"),
});
contractSuite({ name: "MCP 2025 on Streamable HTTP", features: [...common, "auth"], start: () => httpPeer("legacy") });
contractSuite({ name: "MCP on the old SSE transport", features: [...common, "auth"], start: () => httpPeer("sse") });
