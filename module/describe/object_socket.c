// SPDX-License-Identifier: GPL-2.0-only
#include <net/af_unix.h>
#include <net/sock.h>

#include "describe/object_read.h"

static bool read_unix_name(struct kontend_object *object, const struct unix_sock *sock)
{
	char *name = object->path;
	struct unix_address *address;
	int length, i;

	BUILD_BUG_ON(sizeof(object->path) <= UNIX_PATH_MAX);
	if (!kontend_follow(address, &sock->addr) || !kontend_follow(length, &address->len))
		return false;
	length = min_t(int, length - offsetof(struct sockaddr_un, sun_path), UNIX_PATH_MAX);
	if (length <= 0 || copy_from_kernel_nofault(name, address->name->sun_path, length))
		return false;
	for (i = name[0] ? length : 0; i < length; i++)
		name[i] = name[i] ?: '@';
	return true;
}

static void read_unix(struct kontend_object *object, const struct unix_sock *sock)
{
	struct sock *peer;

	if (!read_unix_name(object, sock) && kontend_peek(peer, &sock->peer) &&
	    read_unix_name(object, container_of(peer, struct unix_sock, sk)))
		object->flags |= KONTEND_OBJECT_PEER;
}

/* Returns false for a socket that has no port yet. */
static bool read_addresses(struct kontend_object *object, const struct sock *sk)
{
	__be16 peer_port;

	if (!kontend_peek(object->ports[0], &sk->sk_num) || !object->ports[0] ||
	    !kontend_peek(peer_port, &sk->sk_dport))
		return false;
	object->ports[1] = ntohs(peer_port);
#if IS_ENABLED(CONFIG_IPV6)
	if (object->family == AF_INET6)
		return kontend_peek(*(struct in6_addr *)object->addresses[0],
				    &sk->sk_v6_rcv_saddr) &&
		       kontend_peek(*(struct in6_addr *)object->addresses[1], &sk->sk_v6_daddr);
#endif
	return kontend_peek(*(__be32 *)object->addresses[0], &sk->sk_rcv_saddr) &&
	       kontend_peek(*(__be32 *)object->addresses[1], &sk->sk_daddr);
}

bool kontend_object_read_socket(struct kontend_reading *reading, const struct sock *sk)
{
	struct kontend_object *object = &reading->object;
	struct socket *socket;
	u16 family;

	if (!kontend_peek(family, &sk->sk_family) || !kontend_peek(socket, &sk->sk_socket))
		return false;
	/* Without ports, only its descriptor's socket tells it from the next at its address. */
	if (!socket && family != AF_INET && family != AF_INET6)
		return false;
	object->id = KONTEND_OBJECT_SOCKET;
	object->family = family;
	if (family == AF_UNIX)
		read_unix(object, container_of(sk, struct unix_sock, sk));
	else if ((family == AF_INET || family == AF_INET6) &&
		 kontend_peek(object->protocol, &sk->sk_protocol) && read_addresses(object, sk))
		return true;
	if (!object->path[0] && socket)
		object->inode = kontend_object_inode_number(SOCK_INODE(socket));
	return true;
}
