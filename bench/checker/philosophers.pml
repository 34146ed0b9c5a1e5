/* N dining philosophers, and a count of meals modulo four. philosophers.mjs is the same model. */
#define RIGHT ((_pid + 1) % N)
bool taken[N];
byte meals;

active [N] proctype philosopher() {
  do
  :: d_step { !taken[_pid]; taken[_pid] = true }
     d_step { !taken[RIGHT]; taken[RIGHT] = true }
     d_step { assert(taken[_pid] && taken[RIGHT]); taken[_pid] = false }
     d_step { taken[RIGHT] = false; meals = (meals + 1) % 4 }
  od
}
