#pragma once

/*
 * What the scripts in completion/ ask: given the words after "cowfs", of which the last is being
 * typed, prints what may stand there. The first line is "files", "directories" or "commands" for
 * the shell's own completion, or "words"; each further line is a word, a tab and its description.
 */
void complete(int count, char **words);
