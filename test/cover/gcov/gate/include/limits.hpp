#pragma once

template <typename T> T clamped(T value, T most) {
  if (value > most) {
    return most;
  }
  return value;
}

inline int doubled(int value) {
  return 2 * value;
}

inline int halved(int value) {
  return value / 2;
}

int steer(int word);
