// N dining philosophers, and a count of meals modulo four. philosophers.pml is the same model.
const N = Number(process.env.N);
const after = { thinking: "hungry", hungry: "eating", eating: "done", done: "thinking" };

export default {
  initial: {
    phases: Array.from({ length: N }, () => "thinking"),
    taken: Array.from({ length: N }, () => false),
    meals: 0,
  },
  next({ phases, taken, meals }) {
    const moves = [];
    for (let id = 0; id < N; id++) {
      const phase = phases[id];
      const fork = phase === "thinking" || phase === "eating" ? id : (id + 1) % N;
      const takes = phase === "thinking" || phase === "hungry";
      if (takes && taken[fork]) continue;
      const state = { phases: phases.slice(), taken: taken.slice(), meals: phase === "done" ? (meals + 1) % 4 : meals };
      state.phases[id] = after[phase];
      state.taken[fork] = takes;
      moves.push({ event: id, state });
    }
    return moves;
  },
  atoms: { safe: ({ phases }) => phases[0] !== "eating" || phases[1] !== "eating" },
};
