// SPDX-License-Identifier: GPL-2.0
import java.util.Scanner;
import javax.tools.ToolProvider;

/** For each line, compiles a file. It prints the seconds that this took. */
public class Rounds {
	static void one_round(String path) {
		ToolProvider.getSystemJavaCompiler().run(null, null, null, "-d", "classes", path);
	}

	public static void main(String[] arguments) {
		for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); lines.nextLine()) {
			long start = System.nanoTime();

			one_round(arguments[0]);
			System.out.println((System.nanoTime() - start) / 1e9);
		}
	}
}
