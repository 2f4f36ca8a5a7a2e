package kafkatest

import (
	"context"
	"fmt"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

var authorizerSettings = map[string]string{
	"KAFKA_AUTHORIZER_CLASS_NAME":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	"KAFKA_ALLOW_EVERYONE_IF_NO_ACL_FOUND": "true",
}

// Deny refuses everyone some operations on a topic that has no ACLs yet, and waits until a broker enforces that. It
// needs [Options.Authorize].
func (c *Cluster) Deny(topic string, operations ...kafka.ACLOperation) error {
	return c.deny(anyACL(kafka.ResourceTopic, topic), operations)
}

// DenyGroup is like Deny, for a consumer group.
func (c *Cluster) DenyGroup(group string, operations ...kafka.ACLOperation) error {
	return c.deny(anyACL(kafka.ResourceGroup, group), operations)
}

func (c *Cluster) deny(filter kafka.ACLBindingFilter, operations []kafka.ACLOperation) error {
	// A resource's first ACL ends the default, so the other operations have to be allowed by name.
	acls := kafka.ACLBindings{aclOf(filter, kafka.ACLOperationAll, kafka.ACLPermissionTypeAllow)}
	for _, operation := range operations {
		acls = append(acls, aclOf(filter, operation, kafka.ACLPermissionTypeDeny))
	}
	return c.createACLs(filter, acls)
}

// Grant allows a user some operations on a resource on which that user has no ACLs yet, and waits until a broker
// knows. It needs [Options.Secure].
func (c *Cluster) Grant(user string, kind kafka.ResourceType, name string, operations ...kafka.ACLOperation) error {
	filter := anyACL(kind, name)
	filter.Principal = "User:" + user
	var acls kafka.ACLBindings
	for _, operation := range operations {
		acls = append(acls, aclOf(filter, operation, kafka.ACLPermissionTypeAllow))
	}
	return c.createACLs(filter, acls)
}

func (c *Cluster) createACLs(filter kafka.ACLBindingFilter, acls kafka.ACLBindings) error {
	return c.changeACLs(filter, len(acls), func(ctx context.Context, admin *kafka.AdminClient) error {
		results, err := admin.CreateACLs(ctx, acls)
		for _, result := range results {
			if result.Error.Code() != kafka.ErrNoError {
				return result.Error
			}
		}
		return err
	})
}

// Allow undoes Deny.
func (c *Cluster) Allow(topic string) error { return c.deleteACLs(anyACL(kafka.ResourceTopic, topic)) }

// AllowGroup undoes DenyGroup.
func (c *Cluster) AllowGroup(group string) error {
	return c.deleteACLs(anyACL(kafka.ResourceGroup, group))
}

func (c *Cluster) deleteACLs(filter kafka.ACLBindingFilter) error {
	return c.changeACLs(filter, 0, func(ctx context.Context, admin *kafka.AdminClient) error {
		results, err := admin.DeleteACLs(ctx, kafka.ACLBindingFilters{filter})
		if err == nil && results[0].Error.Code() != kafka.ErrNoError {
			return results[0].Error
		}
		return err
	})
}

// changeACLs applies a change, which the controller answers, and waits until a broker has the wanted number of ACLs.
func (c *Cluster) changeACLs(filter kafka.ACLBindingFilter, want int, apply func(context.Context, *kafka.AdminClient) error) error {
	err := c.withAdmin(func(admin *kafka.AdminClient) error {
		ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
		defer cancel()
		if err := apply(ctx, admin); err != nil {
			return err
		}
		return await(adminTimeout, func() (bool, error) {
			result, err := admin.DescribeACLs(ctx, filter)
			switch {
			case err != nil:
				return true, err
			case result.Error.Code() != kafka.ErrNoError:
				return true, result.Error
			case len(result.ACLBindings) != want:
				return false, fmt.Errorf("it has %d, want %d", len(result.ACLBindings), want)
			}
			return true, nil
		})
	})
	if err != nil {
		return fmt.Errorf("change the ACLs of %q on %s: %w", filter.Name, c.name, err)
	}
	return nil
}

func anyACL(kind kafka.ResourceType, name string) kafka.ACLBindingFilter {
	return kafka.ACLBindingFilter{
		Type: kind, Name: name, ResourcePatternType: kafka.ResourcePatternTypeLiteral,
		Principal: "User:*", Host: "*", Operation: kafka.ACLOperationAny, PermissionType: kafka.ACLPermissionTypeAny,
	}
}

func aclOf(filter kafka.ACLBindingFilter, operation kafka.ACLOperation, permission kafka.ACLPermissionType) kafka.ACLBinding {
	filter.Operation, filter.PermissionType = operation, permission
	return filter
}
