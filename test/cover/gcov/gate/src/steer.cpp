#include "limits.hpp"

int steer(int word) {
  int turn = 0;
  for (int step = 0; step < word % 4; step++) {
    turn += step > 1 && word < 9 ? doubled(step) : 1;
  }
  switch (word) {
  case 1:
    turn += 3;
  case 2:
    return clamped(turn, 3);
  case 5:
    break;
  default:
    turn = -turn;
  }
  return turn;
}
