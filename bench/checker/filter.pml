/* Peterson's filter lock for N processes. filter.mjs is the same model, transition for transition. */
byte levels[N];
byte victims[N];
byte inside;

active [N] proctype process() {
  byte level, other;
idle:
  level = 1;
climb:
  if
  :: d_step { level < N; levels[_pid] = level }
  :: d_step { level == N; inside++; assert(inside <= 1) }; goto critical
  fi;
  d_step { victims[level - 1] = _pid; other = 0 }
scan:
  if
  :: d_step { other < N && (other == _pid || levels[other] < level); other++ }; goto scan
  :: d_step { other == N || victims[level - 1] != _pid; level++ }; goto climb
  fi;
critical:
  if
  :: d_step { inside--; levels[_pid] = 0 }; goto idle
  fi
}
