// Declares every command and flag. It imports only commander, since `--help` loads nothing else.
import { type Command, InvalidArgumentError, Option } from "commander";

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

function count(value: string): number {
  const number = Number(value.replaceAll("_", ""));
  if (!Number.isSafeInteger(number) || number < 1) throw new InvalidArgumentError("It must be a whole number above 0.");
  return number;
}

const examples = (lines: string[]): string => `\nExamples:\n${lines.map((line) => `  hostproof ${line}`).join("\n")}`;

const drivingFlags = (declared: Command): Command =>
  declared.option("-y, --yes", "approve the writes that a model planned (never a steered call, a repeat or a rule's)");

const planningFlags = (declared: Command): Command =>
  drivingFlags(declared)
    .option("--model <provider:name>", "the model that plans, such as ollama:qwen3")
    .option("--no-playbooks", "plan from the capabilities alone")
    .option("--session <id>", "continue the dialogue with this id")
    .option("--user <name>", "act as one of the config's users");

const runFlags = (declared: Command): Command =>
  planningFlags(
    declared
      .option("--plan <file>", "run a written plan")
      .option("--playbook <name>", "run one of the config's playbooks")
      .option("--input <name=value>", "give an input of the plan, or the path of a file input (repeatable)", collect)
      .option("--inputs <file>", "read the inputs from a JSON or YAML file")
      .option("--idempotency-key <key>", "start one run under this key, for good: a repeat is given that run")
      .option("--dry-run", "plan and verify, send nothing, and print the plan"),
  );

/** Configure the output of `program` first: each command inherits it as it is declared. */
export function declareCommands(program: Command, onChosen: (command: Command) => void): void {
  const command = (usage: string, summary: string, samples: string[]): Command => {
    const declared = program.command(usage).description(summary).addHelpText("after", examples(samples));
    return declared.action(() => onChosen(declared));
  };

  program
    .description("Plans a request, checks the plan, runs it over MCP tools and A2A agents, and shows what held.")
    .option("--config <file>", "the config (default: hostproof.yaml)")
    .option("--data <dir>", "where runs are kept (default: .hostproof beside the config)")
    .option("--json", "print one JSON document on stdout, and all else on stderr")
    .option("-V, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .helpCommand(false)
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (declared) => declared.name() })
    .addHelpText(
      "after",
      `${examples([
        "demo                        see it work, with no key and no setup",
        "init                        write a first hostproof.yaml",
        "run 'invest $50' --dry-run  plan and verify, and send nothing",
        "run --help                  the flags of one command",
      ])}

Exit codes:
  0 completed   1 failed, declined, canceled or violated   2 bad usage or file
  3 waiting for a person   4 an effect is unknown: find out whether it happened`,
    );

  program.commandsGroup("Run requests:");
  runFlags(
    command("run [request...]", "plan a request and run it, or run a written plan", [
      "run 'summarise each file in notes/' --model ollama:qwen3",
      "run --playbook invest --input amount=250",
      "run --plan plan.yaml --json",
      "run 'archive old invoices' --dry-run > playbooks/archive.yaml",
    ]),
  );
  planningFlags(command("chat", "hold a dialogue of several requests", ["chat", "chat --session budget"]));
  runFlags(
    command("demo [request...]", "run the example financial planner", [
      "demo",
      "demo 'invest $250.50'",
      "demo 'how risky is VTI?' --model ollama:qwen3",
      "demo --scenario crash-after-payment",
      "demo --serve",
    ]),
  )
    .option("--scenario [name]", "show a fault being contained (with no name: list them)")
    .option("--serve", "open the web console on it")
    .option("--port <port>", "with --serve: 0 takes any that is free (default: 4747)");

  program.commandsGroup("Follow up on runs:");
  command("runs", "list or search runs, newest first", [
    "runs",
    "runs --status failed --playbook payables --since 7d",
    "runs --key invoice=INV-17",
    "runs --find acme --json",
  ])
    .option("--limit <count>", "list at most this many", count)
    .option("--unfinished", "only those that have not ended")
    .option("--status <status>", "running, waiting, completed, failed, canceled or declined (repeatable)", collect)
    .option("--playbook <name>", "only those of this playbook")
    .option("--key <name=value>", "only those that claimed or adopted this key of a once rule")
    .option("--find <text>", "only those with this text in their request, plan name, inputs or arguments")
    .option("--since <time>", "only those that started since: 7d, 12h, or a date or time (in UTC)")
    .option("--unknown", "only those with an unknown effect");
  command("sessions", "list the gateway's sessions, the last used first", ["sessions"]).option(
    "--limit <count>",
    "list at most this many",
    count,
  );
  command("show <run>", "show a run, by its id or the start of it", ["show 3f9a", "show 3f9a --json"]);
  drivingFlags(
    command("resume [run]", "carry on after a stop or crash (default: every such run)", ["resume", "resume 3f9a"]),
  );
  drivingFlags(command("retry <run>", "do what is left of a run that failed or was canceled", ["retry 3f9a"]));
  drivingFlags(
    command("answer <run> [wait] [value]", "answer what a run waits for, then carry on", [
      "answer 3f9a w1 yes --user ann   an approval: yes or no",
      "answer 3f9a --all yes           the approvals that are open, but no repeat",
      "answer 3f9a w1 skip             a repeat: yes, no, or skip to take the earlier result",
      "answer 3f9a w2 80.50            a question: text, a number or JSON",
      "answer 3f9a w3 done             an outcome: done, not-done or unknown",
      "answer 3f9a w4                  a password: typed unseen, or piped in",
    ]),
  )
    .option("--user <name>", "answer as one of the config's users")
    .option("--reason <text>", "say why: it is kept with the answer, and the requester sees it")
    .option("--all <answer>", "say yes or no to each open approval that you may answer, but no repeat")
    .option("--up-to <wait>", "with --all: leave those that were opened after this one")
    .option("--decline", "decline a tool's form, and let the tool go on without it");
  command("settle <run> <step> <outcome>", "say what became of an unknown effect, after its run has ended", [
    "settle 3f9a pay done",
    "settle 3f9a pay not-done",
  ]).option("--user <name>", "settle as one of the config's users");
  command("signal <name> <key> [json]", "deliver an event to the runs that wait for it", [
    "signal signed order-17",
    `signal signed order-17 '{"by": "Ada"}'`,
  ])
    .option("--user <name>", "send it as one of the config's users")
    .option("--id <id>", "name this delivery, so that a second one changes nothing");
  command("files <run> [names...]", "list a run's files, or save them", [
    "files 3f9a",
    "files 3f9a invoice.pdf --to out",
  ]).option("--to <dir>", "save them in this folder");
  command("cancel <run> [step]", "cancel a run, or one of its steps", ["cancel 3f9a", "cancel 3f9a buy"]).option(
    "--no-undo",
    "leave things as they are: run no step's undo",
  );
  command("save <run> <name>", "save a model's completed plan as a playbook", ["save 3f9a archive"]).option(
    "--to <dir>",
    "the folder (default: beside the other playbooks, or playbooks/)",
  );

  program.commandsGroup("Prove:");
  command("verify [plans...]", "model-check the kernel, or check plans against the policy", [
    "verify",
    "verify --as-printed",
    "verify plan.yaml --input amount=250",
    "verify --playbooks --offline",
    "verify --hosts front.yaml treasury.yaml",
  ])
    .option("--playbooks", "check every playbook of the config")
    .addOption(
      new Option("--hosts", "the files are configs: find cycles and escalations between those hosts").conflicts([
        "playbooks",
        "asPrinted",
        "deep",
        "input",
        "inputs",
        "export",
        "shape",
      ]),
    )
    .option("--offline", "read schemas from the lock, and start nothing")
    .option("--as-printed", "use the paper's own HP2, HP3, HP4 and HP11")
    .option("--deep", "explore wider plans too")
    .option("--strict", "also fail on what is only possible")
    .option("--states-max <count>", "give up, as inconclusive, past this many states", count)
    .option("--input <name=value>", "give an input of the plan (repeatable)", collect)
    .option("--inputs <file>", "read the inputs from a JSON or YAML file")
    .addOption(new Option("--export <format>", "print a graph").choices(["mermaid", "dot"]))
    .option("--shape <name>", "explore only this shape of plan");
  command("audit <run-or-file>", "check a run's journal, or a session's, and judge it again", [
    "audit 3f9a",
    "audit claude-code   a session of the gateway, as a whole",
    "audit 3f9a --export run.jsonl",
    "audit run.jsonl --head HASH",
  ])
    .option("--export <file>", "write the journal to a file")
    .option("--user <name>", "whose session it is, if several users have one of that id")
    .option("--head <hash>", "the hash at which the journal must end")
    .option("--strict", "also fail on what is only possible");
  const check = command("check <file>", "model-check an n8n, LangGraph or XState workflow, or a model", [
    "check n8n-export.json --html report.html",
    "check graph.mjs --ctl 'AG(running(pay) -> invoked(review))' --sarif findings.sarif",
    "check model.mjs --ctl 'AG(paid -> approved)' --ltl 'G(asked -> F answered)'",
  ]);
  for (const logic of ["ctl", "ltl"]) {
    check.option(`--${logic} <formula>`, `a formula in ${logic.toUpperCase()} (repeatable)`, collect);
    check.on(`option:${logic}`, (text: string) => {
      check.setOptionValue("formulas", [...(check.getOptionValue("formulas") ?? []), { logic, text }]);
    });
  }
  check
    .option("--export <name>", "the export to check, if the module has several")
    .option("--writes <node>", "a node that changes something outside (repeatable)", collect)
    .option("--reads <node>", "a node that only reads (repeatable)", collect)
    .option("--fair <formula>", "consider only paths on which this holds again and again (repeatable)", collect)
    .option("--states-max <count>", "give up, as inconclusive, past this many states", count)
    .option("--strict", "also fail on what is only possible");

  for (const declared of program.commands.filter((one) => ["audit", "check"].includes(one.name()))) {
    declared
      .option("--sarif <file>", "also write the findings as SARIF, for code scanning")
      .option("--html <file>", "also write one page that draws the graph and plays each path");
  }

  const logLevel = (): Option =>
    new Option("--log-level <level>", "(default: info)").choices(["debug", "info", "warn", "error", "silent"]);

  program.commandsGroup("Serve:");
  command("serve", "serve the HTTP API, the console, an A2A agent and an MCP server", [
    "serve",
    "serve --host 0.0.0.0 --port 8080 --public-url https://agents.example.com",
  ])
    .option("--port <port>", "0 takes any that is free (default: 4747)")
    .option("--host <address>", "the address to listen on (default: 127.0.0.1)")
    .option("--public-url <url>", "where clients reach it, behind a proxy")
    .option("--allow-host <name>", "another host name that it answers to (repeatable)", collect)
    .option(
      "--trust-proxy [proxies]",
      "believe X-Forwarded-For from one proxy, from so many, or from these addresses and ranges",
    )
    .option("--model <provider:name>", "the model that plans, such as ollama:qwen3")
    .option("--rate-limit <count>", "requests a minute for each user (default: 30000)", count)
    .option("--drain <duration>", "how long SIGTERM waits for calls in flight (default: 25s)")
    .addOption(logLevel());
  command("triggers [name]", "list schedules and webhooks, with their last and next firing", [
    "triggers",
    "triggers weekdays   its latest firings, and why any started nothing",
  ]);
  command("notices", "list the notices that have not been delivered, and why", ["notices --json"]);
  command("mcp", "serve MCP on stdio, for a client such as Claude or Cursor", [
    "mcp --config /srv/books/hostproof.yaml",
  ])
    .option("--user <name>", "act as one of the config's users, within their scopes")
    .option("--session <id>", "the gateway's session (default: the client's name)")
    .option("--model <provider:name>", "the model that plans, such as ollama:qwen3");
  command("worker", "carry out runs for the config's engine, as one of any number of workers", ["worker --drain 2m"])
    .option("--model <provider:name>", "the model that plans, such as ollama:qwen3")
    .option("--drain <duration>", "how long SIGTERM waits for calls in flight (default: 25s)")
    .addOption(logLevel());

  program.commandsGroup("Look after the store:");
  command("backup <file>", "write a consistent copy of the store, while hosts run", ["backup backups/monday.db"]);
  command("restore [file]", "fill an empty store from a backup", [
    "restore backups/monday.db --data restored",
    "restore --confirm --data restored",
  ]).option("--confirm", "stop asking about writes that may have been sent after the backup");
  command("prune", "remove old runs that have ended, and keep their keys", ["prune --older-than 90d --dry-run"])
    .option("--older-than <duration>", "how long ago they ended (default: the config's retention)")
    .option("--dry-run", "count them, and remove nothing");
  command("erase [runs...]", "erase runs' requests, inputs, arguments and results, for good", ["erase 3f9a"])
    .option("--whole", "remove their journals too")
    .option("--rewrite", "with no run: only rewrite the store, so that nothing removed stays on the disk");
  command("usage", "count models' tokens and their cost", ["usage", "usage --by user,model,playbook --since 30d"])
    .option("--by <groups>", "any of user, model and playbook, with commas between (default: user)")
    .option("--since <time>", "7d, 12h, or a date or time (in UTC)");

  program.commandsGroup("Set up:");
  command("init", "write a first config, from the MCP configs that are found", [
    "init",
    "init --model ollama:qwen3",
    "init --gateway .mcp.json --write",
  ])
    .option("--gateway [file]", "print that client's MCP config with hostproof in front of its servers")
    .option("--write", "with --gateway: replace the client's file, of which a copy is kept")
    .option("--force", "replace an existing config")
    .option("-y, --yes", "take the defaults, and ask nothing")
    .option("--model <provider:name>", "the model to write into the config");
  command("policy <action> <session>", "draft rules from what a session of the gateway did", [
    "policy suggest claude-code",
  ]).option("--user <name>", "whose session it is, if several users have one of that id");
  command("doctor", "try the model and each entity, and say what is wrong", [
    "doctor",
    "doctor --model ollama:qwen3",
  ]).option("--model <provider:name>", "try this model in place of the config's");
  command("registry <action> [args...]", "list, search, add, remove, lock or trust entities", [
    "registry list",
    "registry search 'send money' --limit 5",
    "registry add bank -- node bank.js",
    "registry add market --agent http://127.0.0.1:4101",
    "registry trust bank/transfer",
  ])
    .option("--offline", "read the lock, and start nothing")
    .option("--limit <count>", "search: show at most this many", count)
    .option("--agent", "add: the URL is an A2A agent")
    .option("--openapi <file>", "add: a REST API, described by this file")
    .option("--proto <file>", "add: a gRPC API, described by this file")
    .option("--header <header>", "add: a header to send (repeatable)", collect)
    .option("--env <name=value>", "add: a variable for the server's process (repeatable)", collect);
  command("migrate", "copy the data folder's runs and the lock's pins into the engine's PostgreSQL", [
    "migrate",
    "migrate --config cluster.yaml --data /srv/books/.hostproof",
  ]).option("--force", "also copy unfinished runs that were handed to another database");
  command("credentials <action> [entity]", "keep secrets for each entity and user", [
    "credentials list",
    "credentials set bank --user ann",
  ])
    .option("--user <name>", "whose credential it is")
    .option("--header <name>", "the header that carries the secret")
    .option("--env <name>", "the variable that carries the secret");
}
