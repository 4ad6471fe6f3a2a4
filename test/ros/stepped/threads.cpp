// Ways in which C++ programs wait. The first argument picks one, and what it says shows the time.
#include "talk.h"
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <fcntl.h>
#include <future>
#include <netinet/in.h>
#include <poll.h>
#include <random>
#include <shared_mutex>
#include <sys/file.h>
#include <thread>
#include <unistd.h>

using namespace std;
using namespace std::chrono;
using this_thread::sleep_for;

template <class Function> thread after(milliseconds delay, Function function) {
  return thread([=] {
    sleep_for(delay);
    function();
  });
}

void waits() {
  mutex lock;
  condition_variable changed;
  bool is_set = false;
  unique_lock held(lock);
  changed.wait_for(held, 100ms, [&] { return is_set; });
  say("timed out");
  auto setter = after(100ms, [&] {
    lock_guard guard(lock);
    is_set = true;
    changed.notify_all();
  });
  changed.wait(held, [&] { return is_set; });
  say("notified");
  setter.join();

  auto answer = async(launch::async, [] { return sleep_for(200ms), 42; });
  if (answer.wait_for(100ms) == future_status::timeout)
    say("not yet");
  say("got %d", answer.get());

  shared_timed_mutex table;
  table.lock_shared();
  auto writer = after(0ms, [&] {
    say(table.try_lock_for(100ms) ? "wrote too soon" : "kept out");
    lock_guard guard(table);
    say("wrote");
  });
  sleep_for(200ms);
  table.unlock_shared();
  writer.join();

  once_flag once;
  auto first = after(0ms, [&] { call_once(once, [] { sleep_for(100ms); }); });
  this_thread::yield();
  sleep_for(1ms);
  call_once(once, [] { say("twice"); });
  say("once");
  first.join();

  int ends[2];
  if (pipe(ends))
    abort();
  pollfd input{ends[0], POLLIN};
  say("polled %d", poll(&input, 1, 100));
  auto feeder = after(100ms, [&] { (void)!write(ends[1], "x", 1); });
  char byte;
  say("read %d", (int)read(ends[0], &byte, 1));
  feeder.join();

  signal(SIGUSR1, [](int) {});
  after(100ms, [] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    if (system("kill -USR1 $PPID"))
      abort();
  }).detach();
  pause();
  say("signalled");
}

void polls() {
  for (auto end = steady_clock::now() + 100ms; steady_clock::now() < end;) {
  }
  say("clock");
  atomic<bool> flag{false};
  auto setter = after(100ms, [&] { flag = true; });
  while (!flag)
    this_thread::yield();
  say("yield");
  setter.join();
  mutex lock;
  setter = after(10ms, [&] { flag = false; });
  while (flag)
    lock_guard guard(lock);
  say("mutex");
  setter.join();
}

// Whoever gets the lock next is what a real scheduler would leave to chance.
void crowd() {
  mutex lock;
  string order;
  vector<thread> workers;
  for (char name = 'a'; name < 'i'; name++)
    workers.emplace_back([&, name] {
      mt19937 random(random_device{}());
      for (int round = 0; round < 8; round++) {
        sleep_for(milliseconds(random() % 3));
        lock_guard guard(lock);
        order += name;
        sleep_for(1ms);
      }
    });
  for (auto &worker : workers)
    worker.join();
  unsigned word = 0;
  (void)!read(open("/dev/urandom", O_RDONLY), &word, sizeof word);
  say("%s %u", order.c_str(), word);
}

void spin_on_atomic() {
  atomic<bool> flag{false};
  auto setter = after(1ms, [&] { flag = true; });
  while (!flag) {
  }
  setter.join();
}

atomic<bool> is_aborted;

int overflow(int depth) { return depth < 0 ? 0 : overflow(depth + 1) + 1; }

int main(int count, char **words) {
  open_node("threads", count, words);
  string role = words[1];
  if (role == "waits")
    waits();
  if (role == "polls")
    polls();
  if (role == "address")
    say("%p", (void *)new rcl_timer_t);
  if (role == "crowd")
    crowd();
  sleep_for(10ms);
  if (role == "atomic")
    spin_on_atomic();
  if (role == "deaf") {
    signal(SIGABRT, [](int) { is_aborted = true; });
    while (!is_aborted) {
    }
  }
  if (role == "throw")
    thread([] { throw runtime_error("planted"); }).join();
  if (role == "overflow")
    thread(overflow, 0).join();
  if (role == "killed")
    raise(SIGKILL);
  if (role == "device")
    open("/dev/ttyPlanted", O_RDWR);
  if (role == "socket") {
    sockaddr_in own{AF_INET, htons(atoi(words[2])), {htonl(INADDR_LOOPBACK)}};
    (void)!connect(socket(AF_INET, SOCK_STREAM, 0), (sockaddr *)&own, sizeof own);
  }
  if (role == "flock")
    for (int time = 0; time < 2; time++)
      flock(open(words[0], O_RDONLY), LOCK_EX);
  sleep_for(1h);
}
