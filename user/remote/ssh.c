// SPDX-License-Identifier: GPL-2.0
#include "remote/ssh.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/say.h"
#include "remote/wire.h"

#define SSH_FAILED	255
#define NO_SSH		254	/* ours */
#define NOT_EXECUTABLE	126
#define NOT_FOUND	127
#define STEP_MS		10

/* All that the target's shell ever sees. A leading ~/ is left for it to expand. */
static char *far_command(const char *program)
{
	bool at_home = !strncmp(program, "~/", 2);
	char *command = NULL;
	size_t size;
	FILE *out = open_memstream(&command, &size);

	if (!out)
		xmalloc_failed(0);
	fputs(at_home ? "~/'" : "'", out);
	for (const char *at = at_home ? program + 2 : program; *at; at++) {
		if (*at == '\'')
			fputs("'\\'", out);
		putc(*at, out);
	}
	fprintf(out, "' -serve %d", WIRE_PROTOCOL);
	fclose(out);
	return command;
}

/* The target gets no terminal, agent, display or port of ours, whatever a login to it would. */
static _Noreturn void be_ssh(const struct ssh *ssh)
{
	static const int ours[] = { SIGINT, SIGHUP };
	const char *words[16] = { "ssh", "-Tax", "-oClearAllForwardings=yes",
				  "-oRemoteCommand=none" }, **word = words;
	const struct address *address = ssh->address;
	sigset_t signals;

	/* It shares our terminal, to ask for a password, but must outlive a Ctrl-C. */
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(ours); i++) {
		signal(ours[i], SIG_IGN);
		sigaddset(&signals, ours[i]);
	}
	sigprocmask(SIG_SETMASK, &signals, NULL);

	while (*word)
		word++;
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
	*word = far_command(ssh->program);
	execvp(words[0], (char **)words);
	_exit(NO_SSH);
}

int ssh_start(struct ssh *ssh, const struct address *address, const char *program,
	      struct error *err)
{
	int to[2], from[2], said[2];

	*ssh = (struct ssh){ .address = address, .program = program };
	ssh->pid = pipe2(to, O_CLOEXEC) || pipe2(from, O_CLOEXEC) || pipe2(said, O_CLOEXEC) ?
		   -1 : fork();
	if (ssh->pid < 0)
		return error_set(err, STATUS_FAILED,
				 "cannot start ssh: %s. Check 'ulimit -n' and 'ulimit -u'.",
				 strerror(errno));
	if (!ssh->pid) {
		dup2(to[0], STDIN_FILENO);
		dup2(from[1], STDOUT_FILENO);
		dup2(said[1], STDERR_FILENO);
		be_ssh(ssh);
	}
	close(to[0]);
	close(from[1]);
	close(said[1]);
	ssh->to = to[1];
	ssh->from = from[0];
	ssh->said = said[0];
	fcntl(ssh->said, F_SETFL, O_NONBLOCK);
	return 0;
}

void ssh_relay(struct ssh *ssh)
{
	static const char *const refusals[] = {
		"Permission denied (", "Host key verification failed", "uthentication failures",
	};
	char text[1 << 16], *shown;
	ssize_t got = read(ssh->said, text, sizeof(text) - 1);
	size_t length = 0;

	if (!got) {
		close(ssh->said);
		ssh->said = -1;
	}
	if (got <= 0)
		return;
	for (ssize_t i = 0; i < got; i++)
		if (text[i] && text[i] != '\r')
			text[length++] = text[i];
	text[length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		ssh->refused |= strstr(text, refusals[i]) != NULL;
	shown = say_escape_lines(text);
	say_clear_progress();
	fputs(shown, stderr);
	free(shown);
}

void ssh_end(struct ssh *ssh, int patience_ms)
{
	if (ssh->pid <= 0)
		return;
	close(ssh->to);
	close(ssh->from);
	/* SIGTERM lets it put the terminal right, if it was asking for a password. */
	for (int waited_ms = 0; !waitpid(ssh->pid, &ssh->wait_status, WNOHANG);
	     waited_ms += STEP_MS) {
		if (waited_ms >= patience_ms)
			kill(ssh->pid, waited_ms < patience_ms + 1000 ? SIGTERM : SIGKILL);
		poll(NULL, 0, STEP_MS);
	}
	if (patience_ms)
		ssh_relay(ssh);
	if (ssh->said >= 0)
		close(ssh->said);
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
