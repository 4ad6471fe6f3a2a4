// Each argument is a number that takes it down some path.
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "limits.hpp"

static void check(const std::string &word) {
  if (word == "7") {
    throw std::runtime_error(word);
  }
  if (word == "8") {
    std::exit(0);
  }
}

int main(int count, char **words) {
  std::function<int(int)> act = [](int word) {
    if (word == 6) {
      return halved(word);
    }
    return steer(word) + int(clamped(word * 0.5, 4.0));
  };
  int faults = 0;
  for (const std::string &word : std::vector<std::string>(words + 1, words + count)) {
    try {
      check(word);
      act(std::stoi(word));
    } catch (const std::runtime_error &) {
      if (++faults > 1) {
        break;
      }
    }
  }
  if (faults > 9) { // LCOV_EXCL_BR_LINE
    return 1;       // LCOV_EXCL_LINE
  }
  return 0;
}
