// Package groups looks at a consumer group from outside, and moves or deletes it. It never joins the group.
//
// It reads the commits as a member would, through checkpoint.Resume, so the offsets that it shows are those from
// which the next owner goes on. A reset is one more checkpoint, of a generation above all earlier ones: a cluster that
// missed it loses to it as soon as a member reads both. A skip is one more checkpoint too, of the same generation, so it
// is joined with the one that it follows.
package groups
