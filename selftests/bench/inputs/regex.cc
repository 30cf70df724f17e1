// SPDX-License-Identifier: GPL-2.0
// Little to read and much to compile.
#include <regex>

bool matches(const char *pattern, const std::string &text)
{
	return std::regex_search(text, std::regex(pattern));
}
