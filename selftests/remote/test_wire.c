// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of the protocol's parsers, and of the client that acts on them. */
#include <fcntl.h>
#include <unistd.h>

#include "collect/result/remote_sink.h"
#include "lib/harness.h"
#include "remote/client.h"
#include "remote/ssh.h"

static size_t below(size_t limit)
{
	return (size_t)random() % limit;
}

static void feed(struct wire *wire, const void *bytes, size_t size)
{
	memcpy(array_reserve(&wire->input, size), bytes, size);
	wire->input.count += size;
}

TEST(frames_survive_noise_and_any_cuts)
{
	static const struct pollfd readable[2] = { { .revents = POLLIN } };
	static const char *const noises[] = { "\n", "sep-serve ", "\nsep-serve x 1\n", "motd" };
	static char body[WIRE_MAX_BODY];

	srandom(1);
	for (size_t i = 0; i < sizeof(body); i++)
		body[i] = (char)random();
	for (int round = 0; round < 60; round++) {
		size_t sizes[8], nr_taken = 0;
		struct greeting greeting;
		struct wire far, near;
		struct frame frame;
		int ends[2], greeted = 0;

		ASSERT_EQ(pipe(ends), 0);
		fcntl(ends[1], F_SETPIPE_SZ, 4096 << below(5));
		wire_init(&far, -1, ends[1]);
		wire_init(&near, ends[0], -1);
		for (size_t left = below(20); left; left--) {
			const char *noise = noises[below(ARRAY_SIZE(noises))];

			feed(&near, noise, strlen(noise));
		}
		wire_put_greeting(&far);
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			sizes[i] = below(4) ? below(1U << below(17)) : below(2) * sizeof(body);
			wire_put(&far, FRAME_FILE, body, sizes[i]);
		}
		while (nr_taken < ARRAY_SIZE(sizes)) {
			size_t count = far.output.count, chunk = 1 + below(1U << below(17));
			ssize_t done = write(ends[1], far.output.items + far.sent,
					     chunk < count - far.sent ? chunk : count - far.sent);

			ASSERT_GT(done, 0);
			far.sent += (size_t)done;
			wire_move(&near, readable);
			greeted = greeted ?: wire_take_greeting(&near, &greeting);
			ASSERT_GE(greeted, 0);
			while (greeted && wire_take(&near, &frame) == 1) {
				ASSERT_EQ(frame.size, sizes[nr_taken++]);
				ASSERT_EQ(memcmp(frame.body, body, frame.size), 0);
			}
		}
		EXPECT_EQ(greeting.protocol, (uint64_t)WIRE_PROTOCOL);
		EXPECT_STREQ(greeting.version, SEP_VERSION);
		wire_free(&far);
		wire_free(&near);
		close(ends[0]);
		close(ends[1]);
	}
}

TEST(limits)
{
	struct greeting greeting;
	struct frame frame;
	struct wire wire;

	wire_init(&wire, -1, -1);
	feed(&wire, "F\x00\x00\x02\x00", 5);
	EXPECT_EQ(wire_take(&wire, &frame), 0);
	wire.input.items[1] = 1;
	EXPECT_EQ(wire_take(&wire, &frame), -1);
	while (wire.input.count < WIRE_MAX_NOISE)
		feed(&wire, "\nsep-serve ", 11);
	EXPECT_EQ(wire_take_greeting(&wire, &greeting), 0);
	for (int i = 0; i < 100; i++)
		feed(&wire, "x", 1);
	EXPECT_EQ(wire_take_greeting(&wire, &greeting), -1);
	wire_free(&wire);
}

static void put_any_frame(struct wire *wire)
{
	static const char kinds[] = "NNNNNFFFF12.Xar?", state[] = "BBBEFD?";
	char kind = kinds[below(sizeof(kinds) - 1)], body[4];

	for (size_t i = 0; i < sizeof(body); i++)
		body[i] = (char)(kind == FRAME_STATE ? state[below(strlen(state))] : (int)below(8));
	wire_put(wire, (enum frame_kind)kind, body, below(4) ? 1 : below(sizeof(body)));
}

/* Whatever comes, there is the one file at most, and success means that it is whole. */
TEST(any_frames_make_one_file_at_most)
{
	char folder[] = "/tmp/sep-wire-XXXXXX";
	int nr_made = 0;

	ASSERT_TRUE(mkdtemp(folder) && !chdir(folder));
	unsetenv("SUDO_UID");
	srandom(2);
	for (int round = 0; round < 3000; round++) {
		struct result_file file = { .fd = -1, .path = xstrdup("r.tb7") };
		struct remote_command command = { .host = "h", .file = below(4) ? &file : NULL };
		struct client client = { .command = &command };
		struct error err;
		bool made;

		wire_init(&client.wire, -1, -1);
		for (int i = 0; i < 8; i++)
			put_any_frame(&client.wire);
		feed(&client.wire, client.wire.output.items, client.wire.output.count);
		while (!client_take_frames(&client, &err) && client.output.count)
			client.output.count = 0;

		made = !unlink("r.tb7");
		nr_made += made;
		ASSERT_EQ(made, client.phase == FILE_OPEN || client.phase == FILE_FINISHED);
		ASSERT_TRUE(command.file || !made);
		ASSERT_FALSE(client.exited && !client.verdict.status && client.phase == FILE_OPEN);
		ASSERT_LE(client.verdict.status, STATUS_PROGRAM);
		result_file_close(&file);
		wire_free(&client.wire);
		free(client.output.items);
	}
	EXPECT_GT(nr_made, 100);
	EXPECT_EQ(rmdir(folder), 0);
}

TEST(addresses)
{
	static const char letters[] = "ab1-@:[]. ;$/";
	struct address address;
	struct error err;

	ASSERT_EQ(address_parse(&address, "ssh:a@b.c@[fe80::1%eth0]:22", &err), 0);
	EXPECT_STREQ(address.user, "a@b.c");
	EXPECT_STREQ(address.host, "fe80::1%eth0");
	EXPECT_STREQ(address.port, "22");
	EXPECT_EQ(address_parse(&address, "ssh:h:65536", &err), -1);
	srandom(3);
	for (int round = 0; round < 50000; round++) {
		char text[16] = "ssh:";

		for (size_t i = 4 + below(9); i-- > 4;)
			text[i] = letters[below(sizeof(letters) - 1)];
		if (address_parse(&address, text, &err))
			continue;
		ASSERT_TRUE(address.host[0] && address.host[0] != '-' && address.user[0] != '-');
		ASSERT_FALSE(strpbrk(address.host, " ;$/@[]") || strpbrk(address.user, " ;$/:"));
		ASSERT_EQ(strspn(address.port, "1"), strlen(address.port));
	}
}

TEST_HARNESS_MAIN
