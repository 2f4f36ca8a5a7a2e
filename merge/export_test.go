package merge

// AgeCheckpoints makes it seem that each partition has been idle for as long as keepAlive.
func (c *Consumer) AgeCheckpoints() {
	for _, p := range c.known() {
		p.mu.Lock()
		p.sealed.at -= keepAlive
		p.mu.Unlock()
	}
}
