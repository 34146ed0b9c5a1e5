// Peterson's filter lock for N processes. filter.pml is the same model, transition for transition.
const N = Number(process.env.N);

const enter = ({ processes, levels, victims }, id, process, newLevels = levels, newVictims = victims) => {
  const changed = processes.slice();
  changed[id] = process;
  return { event: id, state: { processes: changed, levels: newLevels, victims: newVictims } };
};

const set = (list, index, value) => {
  const changed = list.slice();
  changed[index] = value;
  return changed;
};

export default {
  initial: {
    processes: Array.from({ length: N }, () => ({ at: "idle", level: 0, other: 0 })),
    levels: Array.from({ length: N }, () => 0),
    victims: Array.from({ length: N }, () => 0),
  },
  next(state) {
    const { processes, levels, victims } = state;
    const moves = [];
    for (let id = 0; id < N; id++) {
      const { at, level, other } = processes[id];
      if (at === "idle") moves.push(enter(state, id, { at: "climb", level: 1, other }));
      else if (at === "critical") moves.push(enter(state, id, { at: "idle", level, other }, set(levels, id, 0)));
      else if (at === "climb") {
        if (level < N) moves.push(enter(state, id, { at: "yield", level, other }, set(levels, id, level)));
        else moves.push(enter(state, id, { at: "critical", level, other }));
      } else if (at === "yield") {
        moves.push(enter(state, id, { at: "scan", level, other: 0 }, levels, set(victims, level - 1, id)));
      } else {
        if (other < N && (other === id || levels[other] < level)) {
          moves.push(enter(state, id, { at, level, other: other + 1 }));
        }
        if (other === N || victims[level - 1] !== id) {
          moves.push(enter(state, id, { at: "climb", level: level + 1, other }));
        }
      }
    }
    return moves;
  },
  atoms: {
    safe({ processes }) {
      let inside = 0;
      for (const { at } of processes) if (at === "critical") inside++;
      return inside <= 1;
    },
  },
};
