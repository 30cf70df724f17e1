/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What functions tell of why a thread waits. Whoever includes this defines the macros.
 *
 *	KERNEL_ROW(reason, flags, functions)
 *	NATIVE_ROW(reason, flags, after, modules, functions [, .calls = ...] [, .caller = ...])
 *	SCRIPT_ROW(the same, for a function of Python, Java or JavaScript)
 *
 * A stack is read from the innermost frame outwards. Each frame takes the first row that fits it.
 * The row's reason replaces the one so far, and if the row KNOWS, the search ends. Any other row
 * says only how the thread waits, which stands unless a frame further out tells more.
 *
 * reason	LOCK, CONDITION, IO, SLEEP or IDLE. FUTEX and YIELD are ways to wait that need
 *		another row to give a reason, and SAME keeps the one so far.
 * flags	KNOWS; GUESS if the reason is only the likeliest; RESTS if a thread with nothing
 *		to do would wait so too.
 * after	the reasons so far that the row can replace, as in ON(IO) | ON(FUTEX). It keeps a
 *		function from claiming the waits of the code that it calls back.
 * modules	patterns of a file's name or, if they have a slash, of its path.
 * functions	patterns of a symbol, or of its demangled name up to its arguments. A function
 *		without a name is "-". In the TAIL_CALLING libraries it also has the names of the
 *		exported functions that end by jumping to it.
 * .calls	what the frame must have called, not counting its own module's functions without
 *		a name. The kernel is "syscall".
 * .caller	the symbol or the module of the function that must have called it. One without a
 *		name is MODULE+0xOFFSET here.
 *
 * Patterns are those of the shell, with spaces between them.
 */
#define TAIL_CALLING	"libc.so* libc-* libpthread* libgomp* libomp* libiomp*"

#define THREAD_START	"libc.so* libc-* libpthread* ld-musl*"
#define POLLS		"poll ppoll __poll select pselect __select epoll_*wait*"
#define CONDITIONS	"*pthread_cond_*wait* *sem_*wait*"
#define ON_PARKING	(ON(NOTHING) | ON(FUTEX) | ON(CONDITION) | ON(YIELD))
#define ON_ANYTHING	(ON_PARKING | ON(LOCK) | ON(IO) | ON(SLEEP) | ON(IDLE))

/* Linux. Only the innermost of its functions that fits a row counts. */
KERNEL_ROW(LOCK, KNOWS, "futex_lock_pi* __mutex_lock* mutex_lock* rwsem_down_* down_read*")
KERNEL_ROW(LOCK, KNOWS, "down_write* __down* rt_mutex_* rtlock_* percpu_rwsem_wait* locks_lock_*")
KERNEL_ROW(LOCK, KNOWS, "flock_lock_* fcntl_setlk* do_lock_file_wait* *sys_flock")
KERNEL_ROW(LOCK, GUESS, "*semtimedop*")
KERNEL_ROW(FUTEX, 0, "futex_* __futex_wait* do_futex*")
KERNEL_ROW(YIELD, 0, "do_sched_yield *sys_sched_yield")
KERNEL_ROW(SLEEP, RESTS, "*nanosleep* msleep* usleep_range* *sys_pause *sigsuspend*")
KERNEL_ROW(CONDITION, RESTS, "do_wait* kernel_wait* *sigtimedwait* eventfd_read* do_msgrcv*")
KERNEL_ROW(CONDITION, KNOWS, "*sys_vfork kernel_clone*")
KERNEL_ROW(IDLE, KNOWS, "inet_csk_accept unix_accept __sys_accept* do_accept")
KERNEL_ROW(IO, KNOWS, "io_schedule* folio_wait_* wait_on_page_* jbd2_* rpc_wait_* nfs_* *fsync*")
KERNEL_ROW(IO, KNOWS, "filemap_* do_swap_page*")
KERNEL_ROW(IO, RESTS, "ep_poll* do_epoll_wait* do_select* do_poll* do_sys_poll* poll_schedule_*")
KERNEL_ROW(IO, 0, "*pipe_read* *pipe_write* fifo_open* sk_wait_* sk_stream_* sock_* inet_* unix_*")
KERNEL_ROW(IO, 0, "tcp_* __sys_connect* __sys_recv* __sys_send* n_tty_* io_cqring_wait* fuse_*")
KERNEL_ROW(IO, 0, "*io_uring_enter *io_getevents* vfs_* ksys_read* ksys_write* do_splice*")
KERNEL_ROW(IDLE, KNOWS, "worker_thread rescuer_thread smpboot_thread_fn kthreadd kthread_worker_fn")
KERNEL_ROW(IDLE, KNOWS, "irq_wait_for_interrupt kswapd_try_to_sleep rcu_gp_kthread rcu_gp_fqs_loop")
KERNEL_ROW(IDLE, KNOWS | GUESS, "kthread")

/* The libraries of C and C++, under any name, since they can be linked statically. */
NATIVE_ROW(IDLE, KNOWS, ON(FUTEX) | ON(LOCK) | ON(NOTHING), "*", "*pthread_mutex_lock",
	   .caller = "IOThreadMain")
NATIVE_ROW(LOCK, 0, ON(NOTHING) | ON(FUTEX), "*", "*lll_lock_wait*")
NATIVE_ROW(LOCK, KNOWS, ON(NOTHING) | ON(FUTEX) | ON(LOCK), "*",
	   "*pthread_mutex_* *pthread_rwlock_* *pthread_once* mtx_*lock __cxa_guard_acquire")
NATIVE_ROW(LOCK, KNOWS, ON(NOTHING), "*", "flock lockf*")
NATIVE_ROW(CONDITION, RESTS, ON(NOTHING) | ON(FUTEX), "*",
	   CONDITIONS " *pthread_*join* cnd_*wait thrd_join *__atomic_futex_unsigned*")
NATIVE_ROW(CONDITION, KNOWS, ON(NOTHING) | ON(FUTEX), "*", "*pthread_barrier_wait*")
NATIVE_ROW(CONDITION, RESTS, ON(NOTHING), "*",
	   "wait wait[34] waitpid waitid __wait4* sigwait* sigtimedwait __sigtimedwait")
NATIVE_ROW(SLEEP, RESTS, ON(NOTHING), "*", "*nanosleep* sleep usleep pause sigsuspend thrd_sleep")
NATIVE_ROW(YIELD, 0, ON(NOTHING), "*", "*sched_yield")
NATIVE_ROW(IDLE, KNOWS, ON(NOTHING), "*", "accept accept4")
NATIVE_ROW(IO, KNOWS, ON(NOTHING), "*", "fsync fdatasync")
NATIVE_ROW(IO, RESTS, ON(NOTHING), "*", POLLS)
NATIVE_ROW(IO, 0, ON(NOTHING), "*", "read readv write writev pread* pwrite* *libc_read *libc_write")
NATIVE_ROW(IO, 0, ON(NOTHING), "*", "__read* __write* recv recvfrom recvm*sg send sendto sendm*sg")
NATIVE_ROW(IO, 0, ON(NOTHING), "*", "sendfile* connect")
/* In a stripped glibc, locks keep a named frame. */
NATIVE_ROW(CONDITION, GUESS | RESTS, ON(FUTEX), THREAD_START, "-", .calls = "syscall",
	   .caller = "libc*+0x* libpthread*+0x*")

/* PostgreSQL. It waits for nearly everything on a latch, in epoll. */
#define POSTGRES	"postgres* postmaster*"
#define LATCHES		"WaitLatch WaitLatchOrSocket WaitEventSetWait"
NATIVE_ROW(IO, GUESS | RESTS, ON(IO), POSTGRES, "WaitEventSetWait WaitLatchOrSocket")
NATIVE_ROW(CONDITION, GUESS | RESTS, ON(IO), POSTGRES, "WaitLatch")
NATIVE_ROW(LOCK, KNOWS, ON_PARKING | ON(LOCK), POSTGRES,
	   "LWLockAcquire LWLockAcquireOrWait LWLockWaitForVar")
NATIVE_ROW(LOCK, KNOWS, ON_PARKING | ON(SLEEP), POSTGRES,
	   "ProcSleep LockBufferForCleanup s_lock perform_spin_delay XactLockTableWait")
NATIVE_ROW(CONDITION, 0, ON_PARKING | ON(LOCK), POSTGRES, "PGSemaphoreLock")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING | ON(IO), POSTGRES,
	   "ConditionVariable*Sleep SyncRepWaitForLSN")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING | ON(IO), POSTGRES,
	   "WaitForParallelWorkers* shm_mq_* GetSafeSnapshot")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, POSTGRES, "WaitForBackgroundWorker* ExecGather*")
NATIVE_ROW(SLEEP, KNOWS, ON(CONDITION) | ON(SLEEP), POSTGRES,
	   "pg_sleep vacuum_delay_point CheckpointWriteDelay")
NATIVE_ROW(SLEEP, RESTS, ON(IO), POSTGRES, "pg_usleep")
NATIVE_ROW(IO, 0, ON(IO), POSTGRES, "secure_read secure_write", .calls = LATCHES)
NATIVE_ROW(IDLE, KNOWS, ON(IO), POSTGRES, "PostgresMain SocketBackend ReadCommand",
	   .calls = "pq_getbyte")
NATIVE_ROW(IDLE, KNOWS, ON(IO) | ON(CONDITION), POSTGRES,
	   "*WriterMain CheckpointerMain *LauncherMain StartAutoVacLauncher PgArchiverMain",
	   .calls = LATCHES)
NATIVE_ROW(IDLE, KNOWS, ON(IO) | ON(CONDITION), POSTGRES,
	   "pgarch_MainLoop SysLoggerMain SysLogger_Start PgstatCollectorMain pgstat_start",
	   .calls = LATCHES)
NATIVE_ROW(IDLE, KNOWS, ON(IO) | ON(CONDITION), POSTGRES,
	   "WalReceiverMain WalSummarizerMain IoWorkerMain ApplyWorkerMain LogicalRepApplyLoop",
	   .calls = LATCHES)
NATIVE_ROW(IDLE, KNOWS, ON(IO), POSTGRES, "PostmasterMain ServerLoop",
	   .calls = "select __select WaitEventSetWait")
NATIVE_ROW(IDLE, KNOWS | GUESS, ON(IO) | ON(CONDITION), POSTGRES,
	   "exec_replication_command WalSndWait WaitForWALToBecomeAvailable XLogReadAhead",
	   .calls = LATCHES)

/* Redis and Valkey. The row for their I/O threads is the first of the C library's. */
NATIVE_ROW(IDLE, KNOWS, ON(IO), "*", "aeMain aeProcessEvents aeApiPoll", .calls = "epoll_wait")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), "*", "bioProcessBackgroundJobs", .calls = CONDITIONS)

/* HotSpot parks a thread on a condition variable, whatever it waits for. */
#define JVM		"libjvm.so"
#define VM_WAITS	"*Monitor::wait* *Semaphore::wait* *Semaphore::timedwait*"
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, JVM,
	   "ObjectMonitor::*[eE]nter* *Runtime*::monitorenter* *monitor_locking* jni_MonitorEnter")
NATIVE_ROW(SLEEP, KNOWS | RESTS, ON_PARKING, JVM, "JVM_Sleep*")
NATIVE_ROW(CONDITION, RESTS, ON_PARKING, JVM, "JVM_MonitorWait")
NATIVE_ROW(CONDITION, GUESS | RESTS, ON_PARKING, JVM, "Parker::park Unsafe_Park")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, JVM,
	   "SafepointSynchronize::* VMThread::execute VMThread::wait_until_executed")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), JVM,
	   "CompileQueue::get VMThread::wait_for_operation WatcherThread::sleep os::signal_wait")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), JVM, "JVM_WaitForReferencePendingList Threads::destroy_vm")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), JVM, "jni_DestroyJavaVM* wait_init_completed")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), JVM,
	   "GangWorker::* WorkerThread::run WorkerTaskDispatcher::worker_run_task *::run_service",
	   .calls = VM_WAITS " " CONDITIONS)
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), JVM,
	   "*_thread_entry NMethodSweeper::sweeper_loop *::sleep_before_next_cycle VMThread::loop",
	   .calls = VM_WAITS)
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), JVM, "G1ServiceThread::wait_for_task G1*Thread::wait_for_*")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), "libjli.so", "CallJavaMainInNewThread JLI_Launch",
	   .calls = "*pthread_*join*")

#define J_U_C		"java.util.concurrent."
SCRIPT_ROW(LOCK, KNOWS, ON_PARKING, "*", J_U_C "locks.*Lock.lock* " J_U_C "locks.*Lock.tryLock")
SCRIPT_ROW(LOCK, KNOWS, ON_PARKING, "*", J_U_C "locks.StampedLock.*")
/* It has been signalled, and needs its lock back. */
SCRIPT_ROW(LOCK, KNOWS, ON_PARKING, "*", "*$ConditionObject.await*",
	   .calls = "*Synchronizer.acquire* *Synchronizer.reacquire")
SCRIPT_ROW(CONDITION, RESTS, ON_PARKING, "*", "*$ConditionObject.await* java.lang.Object.wait*")
SCRIPT_ROW(CONDITION, RESTS, ON_PARKING, "*",
	   J_U_C "CountDownLatch.await " J_U_C "Semaphore.*cquire* " J_U_C "*Future*.get")
SCRIPT_ROW(CONDITION, RESTS, ON_PARKING, "*",
	   J_U_C "*Future.join " J_U_C "ForkJoinTask.* " J_U_C "*Queue.take " J_U_C "Phaser.*")
SCRIPT_ROW(SLEEP, KNOWS | RESTS, ON_PARKING, "*", "java.lang.Thread.sleep*")
SCRIPT_ROW(IDLE, KNOWS, ON(CONDITION), "*",
	   "*.ThreadPoolExecutor.getTask " J_U_C "ForkJoinPool.awaitWork *.ReferenceQueue.remove*")
SCRIPT_ROW(IDLE, KNOWS, ON(CONDITION), "*", "java.util.TimerThread.mainLoop",
	   .calls = "java.lang.Object.wait*")
SCRIPT_ROW(IDLE, KNOWS, ON(CONDITION), "*", "org.eclipse.jetty.*ThreadPool$Runner.idleJobPoll")
SCRIPT_ROW(IDLE, KNOWS, ON(IO), "*",
	   "java.net.ServerSocket.accept *.ServerSocketChannelImpl.accept")
SCRIPT_ROW(IDLE, KNOWS | GUESS, ON(IO), "*", "io.netty.*EventLoop.select io.netty.*.epollWait")
SCRIPT_ROW(IDLE, KNOWS | GUESS, ON(IO), "*", "org.apache.tomcat.*$Poller.run",
	   .calls = "*SelectorImpl.select*")

/* CPython builds its locks on semaphores, and its own conditions on those locks. */
#define CPYTHON		"python* libpython*"
#define TAKES_GIL	"take_gil* PyEval_RestoreThread PyEval_AcquireThread"
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*", TAKES_GIL)
NATIVE_ROW(LOCK, KNOWS, ON(CONDITION), CPYTHON, "-", .caller = TAKES_GIL)
/* A stripped one has no name for take_gil(), but little else there uses a condition variable. */
NATIVE_ROW(LOCK, KNOWS | GUESS, ON(CONDITION), CPYTHON, "-", .calls = "*pthread_cond_timedwait*")
NATIVE_ROW(LOCK, GUESS, ON_PARKING, "*",
	   "PyThread_acquire_lock* lock_PyThread_acquire* rlock_acquire* _PyMutex_Lock*")
NATIVE_ROW(CONDITION, RESTS, ON_PARKING | ON(LOCK), "*", "_queue_SimpleQueue_get*")
SCRIPT_ROW(LOCK, KNOWS, ON(LOCK), "*/threading.py", "*__enter__")
SCRIPT_ROW(CONDITION, RESTS, ON(LOCK), "*/threading.py", "*")
SCRIPT_ROW(IDLE, KNOWS, ON(LOCK) | ON(CONDITION), "*/concurrent/futures/thread.py", "_worker")
SCRIPT_ROW(IDLE, KNOWS, ON(LOCK) | ON(CONDITION) | ON(IO),
	   "*/multiprocessing/pool.py */concurrent/futures/process.py",
	   "worker *_handle_tasks *_handle_results *_wait_for_updates _process_worker")
SCRIPT_ROW(IDLE, KNOWS | GUESS, ON(IO), "*/asyncio/base_events.py", "*_run_once",
	   .calls = "*select")
SCRIPT_ROW(IDLE, KNOWS, ON(IO), "*/socketserver.py", "*serve_forever", .calls = "*select")
SCRIPT_ROW(SAME, 0, ON_ANYTHING, "*/threading.py */queue.py */selectors.py */multiprocessing/*",
	   "*")
/* Further out than the program's own code, nothing tells of this wait. */
SCRIPT_ROW(LOCK, KNOWS, ON(LOCK), "*.py", "*")
SCRIPT_ROW(SAME, KNOWS, ON_ANYTHING, "*.py", "*")

/* Rust. Its standard library calls futex() itself. */
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*",
	   "*::lock_contended *::read_contended *::write_contended *std::*::once::*Once*::call")
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*", "*parking_lot::raw_*::lock_*slow")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, "*", "*std::sync::barrier::Barrier*::wait")
NATIVE_ROW(CONDITION, RESTS, ON_PARKING, "*",
	   "*Condvar*::wait* *std::sync::mp[sm]c::*recv* *std::sync::mp[sm]c::*send*")
NATIVE_ROW(CONDITION, RESTS, ON_PARKING, "*",
	   "*std::thread::*park* *std::*Parker*::park* *crossbeam_channel::*")
NATIVE_ROW(IDLE, KNOWS, ON_PARKING, "*", "*rayon_core::sleep::Sleep*::sleep")
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), "*", "*tokio::runtime::blocking::pool::Inner*::run",
	   .calls = "*Condvar*::wait*")
NATIVE_ROW(IDLE, KNOWS | GUESS, ON_PARKING | ON(IO), "*",
	   "*tokio::runtime::*::worker::Context*::park*")

/* OpenMP. */
#define OPENMP		"libgomp* libomp* libiomp*"
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*", "GOMP_critical_*start GOMP_atomic_start")
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*", "omp_set_*lock* gomp_mutex_lock* __kmpc_critical*")
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*", "__kmpc_set_*lock __kmpc_atomic_* __kmp_acquire_*lock*")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, "*",
	   "GOMP_barrier* GOMP_*_end GOMP_*_end_cancel GOMP_taskwait* GOMP_ordered_start")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, "*",
	   "GOMP_single_copy_start GOMP_doacross*wait gomp_team_barrier_wait* gomp_team_end")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, "*",
	   "__kmpc_*barrier* __kmpc_*wait* __kmpc_*reduce* __kmpc_ordered __kmpc_end_taskgroup")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, "*", "__kmpc_copyprivate __kmp_join_barrier*")
NATIVE_ROW(CONDITION, KNOWS, ON_PARKING, "*", "__kmpc_fork_call GOMP_parallel*",
	   .calls = CONDITIONS " syscall *sched_yield")
NATIVE_ROW(IDLE, KNOWS, ON_PARKING, "*", "gomp_thread_start",
	   .calls = "syscall gomp_*barrier_wait*")
/* LLVM's workers wait in one place for the rest of their team, and for the next region. */
NATIVE_ROW(IDLE, KNOWS | GUESS, ON_PARKING, "*", "__kmp_fork_barrier*")
NATIVE_ROW(IDLE, KNOWS | GUESS, ON_PARKING, OPENMP, "-",
	   .calls = CONDITIONS " syscall *sched_yield", .caller = THREAD_START)

/* MPI. A rank that waits for another polls, yields, sleeps or reads from its launcher. */
#define MPI_LIBRARIES	"libmpi* libopen-pal* libopen-rte* libpmix* libprrte* libucs* mca_*"
NATIVE_ROW(IO, KNOWS, ON_ANYTHING, "*", "MPI_File_* PMPI_File_*")
NATIVE_ROW(LOCK, KNOWS, ON_ANYTHING, "*", "MPI_Win_lock* PMPI_Win_lock*")
NATIVE_ROW(CONDITION, KNOWS, ON_ANYTHING, "*",
	   "MPI_[A-Z]* PMPI_[A-Z]* ompi_mpi_init ompi_mpi_finalize")
NATIVE_ROW(CONDITION, KNOWS, ON_ANYTHING, "libmpi*", "mpi_*_ pmpi_*_ ompi_*_f")
NATIVE_ROW(IDLE, KNOWS, ON(IO) | ON(IDLE), MPI_LIBRARIES, "*",
	   .calls = POLLS " event_base_loop ucs_event_set_wait", .caller = THREAD_START)
NATIVE_ROW(IDLE, KNOWS, ON(IO) | ON(IDLE), "orterun orted prte* mpiexec.hydra hydra_pmi_proxy", "*",
	   .calls = POLLS " event_base_loop")

/* Go. A goroutine waits without its thread, so these are all the scheduler's. */
NATIVE_ROW(LOCK, KNOWS, ON_PARKING, "*", "runtime.lock2")
NATIVE_ROW(CONDITION, RESTS, ON_PARKING, "*", "runtime.notesleep runtime.notetsleep*")
NATIVE_ROW(IDLE, KNOWS | GUESS, ON_PARKING | ON(IO) | ON(SLEEP), "*",
	   "runtime.stopm runtime.stoplockedm runtime.find[rR]unnable runtime.templateThread")
NATIVE_ROW(IDLE, KNOWS, ON_PARKING | ON(SLEEP), "*", "runtime.sysmon")

/* Event loops. A client that awaits an answer looks the same as a server with nothing to do. */
NATIVE_ROW(IDLE, GUESS, ON(IO), "*", "event_base_loop epoll_dispatch poll_dispatch ev_run",
	   .calls = POLLS)
NATIVE_ROW(IDLE, GUESS, ON(IO), "*", "uv__io_poll uv_run ngx_epoll_process_events",
	   .calls = POLLS " syscall")
NATIVE_ROW(IDLE, GUESS, ON(IO), "*", "g_main_loop_run g_main_context_iter*",
	   .calls = POLLS " g_poll")

/* Other libraries' own threads. */
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), "*", "worker", .calls = "uv_cond_wait",
	   .caller = THREAD_START)
NATIVE_ROW(IDLE, KNOWS, ON(CONDITION), "*", "*PlatformWorkerThread *StartIoThreadMain")
NATIVE_ROW(IDLE, KNOWS, ON_PARKING, "*", "blas_thread_server background_thread_entry",
	   .calls = CONDITIONS " *sched_yield")
NATIVE_ROW(IDLE, KNOWS, ON_PARKING, "*tbb*", "*private_worker::run*", .calls = "syscall")
NATIVE_ROW(IDLE, KNOWS | GUESS, ON_PARKING, "lib*openblas* libjemalloc* libuv.so* libtbb* " JVM,
	   "-", .calls = CONDITIONS " syscall *sched_yield uv_cond_wait", .caller = THREAD_START)
NATIVE_ROW(CONDITION, GUESS | RESTS, ON(CONDITION), JVM, "-", .calls = CONDITIONS)
