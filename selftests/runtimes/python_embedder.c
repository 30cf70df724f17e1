// SPDX-License-Identifier: GPL-2.0
/*
 * Embeds Python. A thread of its own takes turns at native work and at a call of Python, which
 * works without the GIL. The main thread runs a subinterpreter from within the main interpreter.
 */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* Of the stable ABI, so that one source serves every version. */
void Py_Initialize(void);
int PyRun_SimpleString(const char *source);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void *Py_NewInterpreter(void);
void *PyThreadState_Get(void);
void *PyThreadState_Swap(void *state);

#define DEFINITIONS						\
	"import time, zlib\n"					\
	"def spin(seconds):\n"					\
	"    end = time.thread_time() + seconds\n"		\
	"    while time.thread_time() < end: zlib.adler32(b'a' * 99999)\n"

void enter_subinterpreter(void);
void run_guest(void);

static void run(const char *source)
{
	if (PyRun_SimpleString(source))
		exit(1);
}

static __attribute__((noinline)) void native_work(void)
{
	for (int i = 0; i < 5000000; i++)
		__asm__ volatile("");
}

static void *guest(void *unused)
{
	for (int i = 0; i < 10; i++) {
		int state;

		native_work();
		state = PyGILState_Ensure();
		run("exec(GUEST)");
		PyGILState_Release(state);
	}
	return unused;
}

void enter_subinterpreter(void)
{
	void *state = PyThreadState_Get();

	Py_NewInterpreter();
	run(DEFINITIONS "def in_sub(): spin(0.05); time.sleep(0.1)\nin_sub()");
	PyThreadState_Swap(state);
}

void run_guest(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, guest, NULL) || pthread_join(thread, NULL))
		exit(1);
}

int main(void)
{
	Py_Initialize();
	run(DEFINITIONS
	    "import ctypes\n"
	    "def in_guest(): spin(0.005)\n"
	    "GUEST = compile('in_guest()', '<guest>', 'exec')\n"
	    "def in_main(): ctypes.PyDLL(None).enter_subinterpreter(); spin(0.05)\n"
	    "in_main()\n"
	    "ctypes.CDLL(None).run_guest()");
	return 0;
}
