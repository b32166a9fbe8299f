"""Failures that a user can fix. Each has its exit status from sysexits.h."""

import os


class SpamoddsError(Exception):
    status = os.EX_SOFTWARE


class UsageError(SpamoddsError):
    status = os.EX_USAGE


class DataError(SpamoddsError):
    status = os.EX_DATAERR


class NoInputError(SpamoddsError):
    status = os.EX_NOINPUT


class UnavailableError(SpamoddsError):
    status = os.EX_UNAVAILABLE


class StorageError(SpamoddsError):
    status = os.EX_IOERR


class TemporaryError(SpamoddsError):
    status = os.EX_TEMPFAIL


class AccessError(SpamoddsError):
    status = os.EX_NOPERM


class ConfigError(SpamoddsError):
    status = os.EX_CONFIG
