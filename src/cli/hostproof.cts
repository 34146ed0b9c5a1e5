#!/usr/bin/env node
// Starts parse-arguments.ts from the bundle that scripts/bundle makes of it.
// CommonJS, so that no command waits for Node's loader of ES modules.
require("../../bundle/load.cjs").load("./command.cjs");
