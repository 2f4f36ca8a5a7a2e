package merge

// The checkups of a source's clients, and what replaces each. See client.Stranded.

// adminAiling cannot tell a client's fault from the cluster's, but nothing is lost by replacing this one.
func (s *source) adminAiling() bool {
	err := s.lookErr.Load()
	return s.view().err != nil || err != nil && *err != nil
}

func (s *source) renewAdmin() error {
	return s.admin.Set(s.newAdmin())
}

func (s *source) readerAiling() bool {
	return s.view().reachable() && s.fetcher.reader.Get().Stranded()
}

func (s *source) renewReader() error {
	s.fetcher.stale.Store(true)
	return nil
}

func (s *source) memberAiling() bool {
	return s.view().reachable() && !s.refused.Load() && s.member.Get().Stranded()
}

func (s *source) renewMember() error {
	member, err := s.c.group.newMember(s)
	if err == nil {
		s.member.Get().Abandon()
	}
	return s.member.Set(member, err)
}
