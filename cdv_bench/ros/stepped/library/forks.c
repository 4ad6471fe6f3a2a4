// The loop of `forks.py`'s server, whose standard input is its socket.
#include "stepped.h"
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

// Returns only in a fork, with the size of its request. Each comes with the file for its output.
long cdv_serve_forks(char *request, size_t room) {
  for (;;) {
    char control[CMSG_SPACE(sizeof(int))];
    struct iovec part = {request, room};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
    long size = recvmsg(STDIN_FILENO, &message, 0);
    while (waitpid(-1, NULL, WNOHANG) > 0) { // those of the last test
    }
    if (size <= 0)
      _exit(0);
    int output;
    memcpy(&output, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof output);
    pid_t child = fork();
    if (child < 0)
      _exit(1);
    if (child == 0) {
      setsid();
      close(STDIN_FILENO);
      open("/dev/null", O_RDONLY);
      dup2(output, STDOUT_FILENO);
      dup2(output, STDERR_FILENO);
      close(output);
      return size;
    }
    close(output);
    char digits[16];
    send(STDIN_FILENO, digits, sprintf(digits, "%d", child), MSG_NOSIGNAL);
  }
}

// For a compiled program, as it starts. The request's variables replace the server's own.
void serve_forks_of_program(void) {
  static char request[1 << 18]; // more than one packet can hold
  cdv_serve_forks(request, sizeof request - 2);
  unsetenv("CDV_FORK_SERVER");
  for (char *variable = request; *variable; variable += strlen(variable) + 1)
    putenv(variable);
}
