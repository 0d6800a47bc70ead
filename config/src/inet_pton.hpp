#pragma once
// Every system has inet_pton(), under a header of its own choice.
#ifdef _WIN32
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <sys/socket.h>
#endif
