// The system's random numbers, which follow from the seed that the bench gives each process.
#include "stepped.h"
#include <sys/random.h>

uint64_t entropy;

// SplitMix64.
void draw(void *bytes, size_t size) {
  for (size_t done = 0; done < size; done += sizeof entropy) {
    uint64_t word = entropy += 0x9e3779b97f4a7c15;
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    word ^= word >> 31;
    memcpy((char *)bytes + done, &word, size - done < sizeof word ? size - done : sizeof word);
  }
}

ssize_t getrandom(void *bytes, size_t size, unsigned flags) {
  if (!is_stepped())
    return REAL(getrandom)(bytes, size, flags);
  draw(bytes, size);
  return size;
}

int getentropy(void *bytes, size_t size) { return getrandom(bytes, size, 0) < 0 ? -1 : 0; }

void arc4random_buf(void *bytes, size_t size) { getentropy(bytes, size); }

uint32_t arc4random(void) {
  uint32_t word;
  getentropy(&word, sizeof word);
  return word;
}

uint32_t arc4random_uniform(uint32_t bound) { return (uint64_t)arc4random() * bound >> 32; }

// `std::random_device::_M_getval`, which would ask the processor.
unsigned _ZNSt13random_device9_M_getvalEv(void *device) { return arc4random(); }
