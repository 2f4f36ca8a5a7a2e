// Package recovery tests that writers and consumers use a cluster again after it has refused them their rights, come
// back at another address, or been restored from a backup; and that they keep the clients that are right to wait.
package recovery
