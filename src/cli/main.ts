#!/usr/bin/env node
// Scripts, links and saved commands name this path, so it starts the command line too.
import "./hostproof.cts";
