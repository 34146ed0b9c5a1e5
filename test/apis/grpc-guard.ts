import { ServerInterceptingCall, type ServerInterceptor, status } from "@grpc/grpc-js";

/** Refuses calls without `Bearer sesame`. */
export const requireSesame: ServerInterceptor = (_method, call) =>
  new ServerInterceptingCall(call, {
    start: (next) =>
      next({
        onReceiveMetadata(metadata, pass) {
          if (metadata.get("authorization")[0] === "Bearer sesame") pass(metadata);
          else call.sendStatus({ code: status.UNAUTHENTICATED, details: "Who are you?" });
        },
      }),
  });
