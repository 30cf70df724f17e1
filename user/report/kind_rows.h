/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reports, one row each. The table, each function's prototype, -help and the check of which
 * options go with a report all come from here. Whoever includes this defines the macro.
 *
 *	REPORT_ROW(name, function, the key of the histogram that it is given, REPORT_* flags)
 */
REPORT_ROW("summary", summary_write, HISTOGRAM_PROCESS, REPORT_COUNTS)
REPORT_ROW("hotspots", hotspots_write, HISTOGRAM_FUNCTION,
	   REPORT_RANKING | REPORT_SORT | REPORT_GROUPS)
REPORT_ROW("callers", callers_write, HISTOGRAM_PROCESS, REPORT_RANKING | REPORT_FUNCTION)
REPORT_ROW("callees", callees_write, HISTOGRAM_PROCESS, REPORT_RANKING | REPORT_FUNCTION)
REPORT_ROW("top-down", call_tree_write, HISTOGRAM_PROCESS, REPORT_OF_FUNCTIONS | REPORT_COLUMNS)
REPORT_ROW("callstacks", callstacks_write, HISTOGRAM_PROCESS, REPORT_OF_FUNCTIONS | REPORT_COLUMNS)
REPORT_ROW("lines", hotspots_write, HISTOGRAM_LINE, REPORT_RANKING)
REPORT_ROW("annotate", annotate_write, HISTOGRAM_LOCATION,
	   REPORT_OF_FUNCTIONS | REPORT_FUNCTION | REPORT_SOURCES)
REPORT_ROW("hw-events", estimates_write, HISTOGRAM_FUNCTION, REPORT_RANKING | REPORT_GROUPS)
REPORT_ROW("modules", hotspots_write, HISTOGRAM_OBJECT, REPORT_FLAT | REPORT_SORT)
REPORT_ROW("processes", hotspots_write, HISTOGRAM_PROCESS, REPORT_FLAT)
REPORT_ROW("threads", hotspots_write, HISTOGRAM_THREAD, REPORT_FLAT)
REPORT_ROW("tasks", tasks_write, HISTOGRAM_PROCESS, REPORT_COUNTS | REPORT_FLAT)
REPORT_ROW("timeline", timeline_write, HISTOGRAM_PROCESS,
	   REPORT_INLINE | REPORT_INTERVAL | REPORT_BINS | REPORT_COLUMNS)
REPORT_ROW("samples", samples_write, HISTOGRAM_PROCESS, REPORT_OF_FUNCTIONS)
REPORT_ROW("diff", diff_write, HISTOGRAM_FUNCTION,
	   REPORT_OF_FUNCTIONS | REPORT_SORT | REPORT_PAIR | REPORT_COLUMNS)
REPORT_ROW("counts", counts_write, HISTOGRAM_PROCESS, REPORT_COUNTS | REPORT_INTERVAL)
REPORT_ROW("memory", memory_write, HISTOGRAM_PROCESS, REPORT_COUNTS | REPORT_LIMIT)
REPORT_ROW("uarch", uarch_write, HISTOGRAM_PROCESS, REPORT_COUNTS | REPORT_LIMIT | REPORT_NO_EVENT)
REPORT_ROW("threading", threading_write, HISTOGRAM_PROCESS, REPORT_OF_THREADS | REPORT_INTERVAL)
REPORT_ROW("waits", offcpu_write, HISTOGRAM_PROCESS, REPORT_OF_THREADS)
