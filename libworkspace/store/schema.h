#pragma once

/* The tables of format STORE_FORMAT. cowfs-format(5) says what they mean. */
extern const char store_schema[];
