// Preloaded into a server that cannot be told where to listen, to keep it on loopback.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int bind(int socket, const sockaddr *wanted, socklen_t size) noexcept {
  if (wanted->sa_family == AF_INET6) {
    sockaddr_in6 address = *reinterpret_cast<const sockaddr_in6 *>(wanted);
    inet_pton(AF_INET6, "::ffff:127.0.0.1", &address.sin6_addr);
    return syscall(SYS_bind, socket, &address, size);
  }
  if (wanted->sa_family == AF_INET) {
    sockaddr_in address = *reinterpret_cast<const sockaddr_in *>(wanted);
    inet_pton(AF_INET, "127.0.0.1", &address.sin_addr);
    return syscall(SYS_bind, socket, &address, size);
  }
  return syscall(SYS_bind, socket, wanted, size);
}
