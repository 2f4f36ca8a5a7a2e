// Package spelling finds the name that a mistyped one was meant to be.
package spelling

// Nearest returns the first of the known names that are closest to word, or "" if none is within a few slips of it.
func Nearest(word string, known []string) (nearest string) {
	least := min((len(word)+2)/3, 3) + 1
	for _, name := range known {
		if d := distance(word, name); d < least {
			nearest, least = name, d
		}
	}
	return nearest
}

// distance counts the bytes to insert, delete or replace to make b of a.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
