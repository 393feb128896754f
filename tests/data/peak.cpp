// Runs a command, and then prints its peak memory in KiB. Linux starts that figure at the peak of the
// command's parent, so the parent must be a program as small as this.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

int main(int, char** arguments) {
    if (fork() == 0) {
        execvp(arguments[1], arguments + 1);
        return 1;
    }
    int status = -1;
    rusage usage{};
    wait3(&status, 0, &usage);
    printf("peak: %ld\n", usage.ru_maxrss);
    return status != 0;
}
