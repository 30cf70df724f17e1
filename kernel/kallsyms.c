// SPDX-License-Identifier: GPL-2.0
#include <linux/kallsyms.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "kallsyms.h"

/* @text is "name+0xOFFSET/0xSIZE", and then " [module]" for a module's. */
static int parse(char *text, struct sep_symbol *symbol)
{
	char *numbers = strrchr(text, '+'), *module;
	u64 offset;

	if (!numbers || sscanf(numbers, "+%llx/%llx", &offset, &symbol->size) != 2)
		return -ENOENT;
	*numbers++ = '\0';
	symbol->start = symbol->address - offset;
	strscpy(symbol->name, text, sizeof(symbol->name));
	module = strchr(numbers, '[');
	if (module++)
		strscpy(symbol->module, strsep(&module, "]"), sizeof(symbol->module));
	return 0;
}

int sep_kallsyms_lookup(struct sep_symbol *symbol)
{
	char *text = kmalloc(KSYM_SYMBOL_LEN, GFP_KERNEL);
	u64 address = symbol->address;
	int err;

	if (!text)
		return -ENOMEM;
	memset(symbol, 0, sizeof(*symbol));
	symbol->address = address;
	sprint_symbol(text, address);
	err = parse(text, symbol);
	kfree(text);
	return err;
}
