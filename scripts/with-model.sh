#!/usr/bin/env bash
# Runs a command while Ollama serves the small test model on loopback:
#   scripts/with-model.sh COMMAND [ARG...]
# The command gets OLLAMA_HOST and TEST_MODEL. The first use needs micromamba, python3 and about 12 GB of disk;
# what it fetches stays in $HOSTPROOF_CACHE. MODEL_THREADS=N keeps the model to N threads, for a busy machine.
set -euo pipefail

cache="${HOSTPROOF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hostproof}"
ollama="$cache/ollama/bin/ollama"
log="$cache/ollama-$$.log"
mkdir -p "$cache"

need() { command -v "$1" >/dev/null || { echo "The test model needs $1, which is not installed." >&2; exit 1; }; }
retry() { "$@" || { sleep 5; "$@"; } || { sleep 20; "$@"; }; }

if ! "$ollama" --help >/dev/null 2>&1; then
  need micromamba
  retry micromamba create -y -q -p "$cache/ollama" -c conda-forge 'ollama=*=cpu*' >&2
fi

port=$(node -e 'const s = net.createServer().listen(0, "127.0.0.1", () => { console.log(`${s.address().port}`); s.close(); })')
export OLLAMA_HOST="127.0.0.1:$port" OLLAMA_MODELS="$cache/ollama-models" OLLAMA_NO_CLOUD=1 TEST_MODEL=ollama:smol
# The model stays loaded, so that the start of the planner's prompt is read only once.
OLLAMA_KEEP_ALIVE=-1 OLLAMA_NUM_PARALLEL=1 OLLAMA_FLASH_ATTENTION=0 OLLAMA_NOPRUNE=1 \
  "$ollama" serve >"$log" 2>&1 &
server=$!
stop() {
  local status=$?
  kill "$server" 2>/dev/null && wait "$server" 2>/dev/null || true
  if ((status != 0)); then echo "Ollama's log is $log" >&2; else rm -f "$log"; fi
}
trap stop EXIT
trap 'exit 130' INT TERM

for ((tries = 0; ; tries++)); do
  "$ollama" list >/dev/null 2>&1 && break
  if ((tries == 120)) || ! kill -0 "$server" 2>/dev/null; then echo "Ollama did not start." >&2; exit 1; fi
  sleep 0.5
done

if ! "$ollama" show smol >/dev/null 2>&1; then
  if ! "$cache/hf/bin/hf" version >/dev/null 2>&1; then
    need python3
    python3 -m venv --clear "$cache/hf"
    retry "$cache/hf/bin/pip" install -q huggingface_hub >&2
  fi
  retry "$cache/hf/bin/hf" download HuggingFaceTB/SmolLM2-1.7B-Instruct --local-dir "$cache/weights" \
    --exclude 'onnx/*' --exclude 'runs/*' >&2
  echo 'FROM ./weights' >"$cache/Modelfile"
  (cd "$cache" && "$ollama" create smol -q q8_0 -f Modelfile >>"$log" 2>&1)
fi

if [[ -n ${MODEL_THREADS:-} ]]; then
  printf 'FROM smol\nPARAMETER num_thread %d\n' "$MODEL_THREADS" >"$cache/Modelfile-$MODEL_THREADS"
  "$ollama" create "smol:$MODEL_THREADS" -f "$cache/Modelfile-$MODEL_THREADS" >>"$log" 2>&1
  TEST_MODEL="ollama:smol:$MODEL_THREADS"
fi

"$@"
