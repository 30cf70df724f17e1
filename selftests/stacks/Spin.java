// SPDX-License-Identifier: GPL-2.0
class Spin {
	static long leaf(long value) {
		for (int i = 0; i < 1000; i++)
			value = value * 31 + (value >> 7);
		return value;
	}

	public static void main(String[] arguments) {
		long value = 1;

		for (int i = 0; i < 200000; i++)
			value = leaf(value);
	}
}
