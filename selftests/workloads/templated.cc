// SPDX-License-Identifier: GPL-2.0
/*
 * templated ROUNDS
 *
 * Spends its time in functions whose names pass 1,000 characters, and differ only in the middle.
 */
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace shop {
using Names = std::vector<std::string>;
template <typename Price>
using Row = std::tuple<Names, Price, std::map<std::string, Names>>;

namespace index {
template <typename Table>
__attribute__((noipa)) typename Table::mapped_type scan(const Table &, Names &, long rounds)
{
	for (long i = 0; i < rounds; i++)
		asm volatile("");
	return {};
}
}

template <typename Key, typename Value>
struct Ledger {
	__attribute__((noipa)) std::vector<Value> settle(long rounds) const
	{
		for (long i = 0; i < rounds; i++)
			asm volatile("");
		return {};
	}

	__attribute__((noipa)) bool operator<(long rounds) const
	{
		for (long i = 0; i < rounds; i++)
			asm volatile("");
		return true;
	}
};
}

int main(int, char **argv)
{
	std::unordered_map<std::string, shop::Row<float>> retail;
	std::unordered_map<std::string, shop::Row<double>> wholesale;
	shop::Ledger<shop::Names, shop::Row<int>> ledger;
	long rounds = std::atol(argv[1]);
	shop::Names names;

	shop::index::scan(retail, names, 2 * rounds);
	shop::index::scan(wholesale, names, rounds);
	ledger.settle(rounds);
	for (long i = 0; i < rounds / 2000; i++)
		names.push_back(std::to_string(i * 7919 % 100003));
	std::sort(names.begin(), names.end(), [](auto &a, auto &b) { return a > b; });
	return !(ledger < rounds);
}
