// SPDX-License-Identifier: GPL-2.0
#include "remote/ssh.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "remote/wire.h"

#define SCHEME		"ssh:"
#define SSH_FAILED	255
#define NO_SSH		254	/* from our child, if its exec fails */
#define NOT_EXECUTABLE	126
#define NOT_FOUND	127
#define STEP_MS		10

/* ssh would take a leading dash for an option, and can hand these parts to a shell. */
static bool take_part(char *part, size_t size, const char *start, const char *end,
		      const char *punctuation)
{
	if (end == start || (size_t)(end - start) >= size || *start == '-')
		return false;
	for (const char *at = start; at < end; at++)
		if (!isalnum((unsigned char)*at) && !strchr(punctuation, *at))
			return false;
	memcpy(part, start, (size_t)(end - start));
	return true;
}

static bool take_port(struct address *address, const char *text)
{
	size_t digits = strspn(text, "0123456789");
	uint64_t port;

	return !text[digits] && parse_u64(text, &port) && port && port <= UINT16_MAX &&
	       take_part(address->port, sizeof(address->port), text, text + digits, "");
}

static bool split(struct address *address, const char *text)
{
	const char *at = strrchr(text, '@'), *host = at ? at + 1 : text, *end;
	bool bracketed = *host == '[';

	if (at && !take_part(address->user, sizeof(address->user), text, at, "._-+@\\"))
		return false;
	end = strchrnul(host, bracketed ? ']' : ':');
	if ((bracketed && !*end) ||
	    !take_part(address->host, sizeof(address->host), host + bracketed, end, "._-+:%"))
		return false;
	end += bracketed;
	return !*end || (*end == ':' && take_port(address, end + 1));
}

int address_parse(struct address *address, const char *text, struct error *err)
{
	*address = (struct address){};
	if (!strncasecmp(text, SCHEME, strlen(SCHEME))) {
		const char *rest = text + strlen(SCHEME);

		if (split(address, strncmp(rest, "//", 2) ? rest : rest + 2))
			return 0;
	}
	return error_set(err, STATUS_USAGE,
			 "bad target %s. -target-system takes ssh:[USER@]HOST[:PORT], with an IPv6 address in brackets, and no part may begin with a dash.",
			 quoted(text));
}

/* All that the target's shell ever sees. A leading ~/ is left for it to expand. */
static char *remote_command_line(const char *program)
{
	char __autofree *setting = NULL;
	char __autofree *word = NULL;
	int kept = strncmp(program, "~/", 2) ? 0 : 2;

	/* ssh passes no variables on. env would take a program with '=' in its name for one. */
	if (log_inherited_level() && !strchr(program, '='))
		setting = xasprintf("env SEP_LOG_LEVEL=%s ", log_inherited_level());
	word = text_for_shell(program + kept);
	return xasprintf("%s%.*s%s -serve %d", setting ?: "", kept, program, word, WIRE_PROTOCOL);
}

/* The target gets no terminal, agent, display or port of ours, whatever ssh_config says. */
static _Noreturn void exec_ssh(const struct ssh *ssh)
{
	const char *words[16] = { "ssh", "-Tax", "-oClearAllForwardings=yes",
				  "-oRemoteCommand=none" };
	const char **word = words + countargv((char **)words);
	const struct address *address = ssh->address;
	sigset_t signals;

	/* It shares our terminal, to ask for a password, but must outlive a Ctrl-C. */
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_SETMASK, &signals, NULL);

	if (address->user[0]) {
		*word++ = "-l";
		*word++ = address->user;
	}
	if (address->port[0]) {
		*word++ = "-p";
		*word++ = address->port;
	}
	*word++ = "--";
	*word++ = address->host;
	*word = remote_command_line(ssh->program);
	execvp(words[0], (char **)words);
	_exit(NO_SSH);
}

int ssh_start(struct ssh *ssh, const struct address *address, const char *program,
	      struct error *err)
{
	int to[2], from[2], errors[2];

	*ssh = (struct ssh){ .address = address, .program = program };
	log_debug("running %s on %s through ssh", quoted(program), address->host);
	ssh->pid = pipe2(to, O_CLOEXEC) || pipe2(from, O_CLOEXEC) || pipe2(errors, O_CLOEXEC) ?
		   -1 : fork();
	if (ssh->pid < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot start ssh: %s. Check 'ulimit -n' and 'ulimit -u'.",
				 strerror(errno));
	if (!ssh->pid) {
		dup2(to[0], STDIN_FILENO);
		dup2(from[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		exec_ssh(ssh);
	}
	close(to[0]);
	close(from[1]);
	close(errors[1]);
	ssh->to = to[1];
	ssh->from = from[0];
	ssh->errors = errors[0];
	fcntl(ssh->errors, F_SETFL, O_NONBLOCK);
	return 0;
}

void ssh_relay(struct ssh *ssh)
{
	static const char *const refusals[] = {
		"Permission denied (", "Host key verification failed", "uthentication failures",
	};
	char __autofree *shown = NULL;
	char text[1 << 16];
	ssize_t got = read(ssh->errors, text, sizeof(text) - 1);
	size_t length = 0;

	if (!got)
		close_fd(&ssh->errors);
	if (got <= 0)
		return;
	for (ssize_t i = 0; i < got; i++)
		if (text[i] && text[i] != '\r')
			text[length++] = text[i];
	text[length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		ssh->refused |= strstr(text, refusals[i]) != NULL;
	shown = text_escape_lines(text);
	log_clear_progress();
	fputs(shown, stderr);
}

void ssh_end(struct ssh *ssh, int timeout_ms)
{
	if (ssh->pid <= 0)
		return;
	close(ssh->to);
	close(ssh->from);
	/* SIGTERM lets it put the terminal right, if it was asking for a password. */
	for (int waited_ms = 0; !waitpid(ssh->pid, &ssh->wait_status, WNOHANG);
	     waited_ms += STEP_MS) {
		if (waited_ms >= timeout_ms)
			kill(ssh->pid, waited_ms < timeout_ms + 1000 ? SIGTERM : SIGKILL);
		poll(NULL, 0, STEP_MS);
	}
	if (timeout_ms)
		ssh_relay(ssh);
	close_fd(&ssh->errors);
	ssh->pid = 0;
}

int ssh_explain(const struct ssh *ssh, struct error *err)
{
	int status = WIFEXITED(ssh->wait_status) ? WEXITSTATUS(ssh->wait_status) : SSH_FAILED;
	const char *host = ssh->address->host;

	if (status == NO_SSH)
		return error_set(err, STATUS_FAILED,
				 "cannot run ssh, through which -target-system works. Install the OpenSSH client, or add it to PATH.");
	if (status == SSH_FAILED && ssh->refused)
		return error_set(err, STATUS_DENIED,
				 "the login to %s failed, as ssh says above. Check the user, your key and the host's key with plain ssh.",
				 host);
	if (status == SSH_FAILED)
		return error_set(err, STATUS_FAILED,
				 "ssh cannot reach %s. Check the name and the port, and try plain ssh.",
				 host);
	if (status == NOT_FOUND || status == NOT_EXECUTABLE)
		return error_set(err, STATUS_FAILED,
				 "there is no sep on %s: its shell cannot run %s. Install sep there, or give its path with -remote-sep.",
				 host, quoted(ssh->program));
	return error_set(err, status == STATUS_USAGE ? STATUS_DRIVER : STATUS_FAILED,
			 "%s on %s exited with status %d and did not answer as sep " SEP_VERSION " does. It may be another program of that name: give the right one with -remote-sep.",
			 quoted(ssh->program), host, status);
}
